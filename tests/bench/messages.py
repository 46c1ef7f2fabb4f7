"""How many messages a second reach a broker on loopback, beside mosquitto_pub: messages.py BUILD

Both send the same messages at QoS 1, and are timed from their start until the broker has
acknowledged the last. A subscriber checks that all arrive, in order."""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from broker import Broker  # noqa: E402
from support import graph, node, wait_until  # noqa: E402

SGRUN = Path(sys.argv[1]).resolve() / "tools/sgrun"
# mosquitto_pub ends early if it has more lines than MQTT has packet ids.
COUNT, ROUNDS, TARGET = 50000, 5, 5000


def measure(broker, command):
    """Gives the rate, the processor's microseconds for each, and the messages."""
    listen = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.side_port), "-q", "1", "-t", "t",
              "-C", str(COUNT), "-W", "120"]
    seen = broker.log().count(" 1 t\n")
    with open("got", "wb") as got, subprocess.Popen(listen, stdout=got) as subscriber:
        wait_until(lambda: broker.log().count(" 1 t\n") > seen)
        with open("lines") as lines:
            start = time.monotonic()
            sender = subprocess.Popen(command, stdin=lines)
            _, status, usage = os.wait4(sender.pid, 0)
            seconds = time.monotonic() - start
        sender.returncode = status
    messages = Path("got").read_text()
    assert status == subscriber.returncode == 0
    assert [json.loads(line)["id"] for line in messages.splitlines()] == list(range(COUNT))
    return COUNT / seconds, (usage.ru_utime + usage.ru_stime) / COUNT * 1e6, messages


def main():
    Path("in.jsonl").write_text("".join(json.dumps({"time": n / 25, "rows": [
        {"x": n % 1900, "y": n % 1000, "width": 40, "height": 90, "score": 0.875, "id": n,
         "event": "enter"}]}) + "\n" for n in range(COUNT)))
    Path("lines").touch()
    # As mosquitto comes, it gathers its small packets.
    with Broker(settings="set_tcp_nodelay false\nlog_type subscribe") as broker:
        path = graph(rows=node("source", path="in.jsonl"),
                     out=node("sink", "rows", path=f"mqtt://127.0.0.1:{broker.inner_port}/t"))
        peer = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.inner_port), "-q", "1", "-t",
                "t", "-l"]
        senders = {"sgrun, through its spool": [SGRUN, path, "--device=cpu"],
                   "mosquitto_pub -l": peer, "mosquitto_pub -l --nodelay": [*peer, "--nodelay"]}
        results = {name: [] for name in senders}
        for _ in range(ROUNDS):
            for name, command in senders.items():
                rate, cost, messages = measure(broker, command)
                results[name].append((rate, cost))
                Path("lines").write_text(messages)
    print(f"| {COUNT:,} messages of {len(messages) // COUNT - 1} bytes | A second, median of "
          f"{ROUNDS} | Range | CPU for each, µs |\n|---|---:|---:|---:|")
    for name, rounds in results.items():
        rates, costs = zip(*rounds)
        print(f"| {name} | {statistics.median(rates):,.0f} | {min(rates):,.0f} to "
              f"{max(rates):,.0f} | {statistics.median(costs):.0f} |")
    ours = statistics.median(rate for rate, _ in next(iter(results.values())))
    return 0 if ours >= TARGET else f"sgrun is below {TARGET:,} messages a second"


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    sys.exit(main())
