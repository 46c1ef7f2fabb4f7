"""Servers on loopback that send exactly the bytes that a test chooses."""
import contextlib
import re
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time


def read_request(lines):
    request = ""
    while line := lines.readline().decode("latin-1").strip():
        request += line + "\n"
    return request


@contextlib.contextmanager
def serving(answer, tls=None, port=0, with_stream=False):
    """Gives the address. answer(request, client) returns true to hear another request. With
    `with_stream` it also gets the stream that has the request's body."""
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            plain = self.request
            with (contextlib.suppress(OSError),
                  tls.wrap_socket(plain, server_side=True) if tls else plain as client,
                  client.makefile("rb") as lines):
                more = [lines] if with_stream else []
                while (request := read_request(lines)) and answer(request, client, *more):
                    pass

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size, allow_reuse_address = True, 64, bool(port)

    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield "127.0.0.1:%d" % server.server_address[1]
        finally:
            server.shutdown()


def send_in_time(send, timed_pieces):
    start = time.monotonic()
    for seconds, piece in timed_pieces:
        if (early := start + seconds - time.monotonic()) > 0:
            time.sleep(early)
        send(piece)


def web_files(files, ranges=True, length=True, most=None, tls=None):
    """`files` gives the content for a path. After `most` bytes of a file it hangs up."""
    def answer(request, client):
        content = files(request.split()[1])
        part = re.search(r"Range: bytes=(\d+)-", request) if ranges else None
        start = int(part[1]) if part else 0
        head = "HTTP/1.0 206 Partial Content\r\n" if part else "HTTP/1.0 200 OK\r\n"
        head += f"Content-Range: bytes {start}-{len(content) - 1}/{len(content)}\r\n" * bool(part)
        head += f"Content-Length: {len(content) - start}\r\n" * length
        client.sendall((head + "Accept-Ranges: bytes\r\n" * ranges + "\r\n").encode())
        client.sendall(content[start:most])
    return serving(answer, tls)


def web_camera(kind, timed_pieces, tls=None):
    def answer(_, client):
        client.sendall(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
        send_in_time(client.sendall, timed_pieces)
    return serving(answer, tls)


def rtsp_camera(encoding, timed_packets, transports=("TCP", "UDP"), asked=None, tls=None,
                attributes=""):
    """Plays the RTP packets once, and hangs up. `asked` gets each transport that is asked for."""
    ports = {}

    def play(client):
        def send(packet):
            if ports[client]:
                udp.sendto(packet, ("127.0.0.1", int(ports[client][1])))
            else:
                client.sendall(struct.pack(">cxH", b"$", len(packet)) + packet)
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(("127.0.0.1", 0))
            send_in_time(send, timed_packets)
        time.sleep(1)
        client.shutdown(socket.SHUT_WR)
        while client.recv(4096):
            pass

    def answer(request, client):
        status, head, body = "200 OK", "Public: DESCRIBE, SETUP, PLAY\r\nSession: 1\r\n", ""
        if request.startswith("DESCRIBE"):
            body = ("v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
                    f"a=rtpmap:96 {encoding}/90000\r\na=control:track\r\n{attributes}")
            head = f"Content-Type: application/sdp\r\nContent-Length: {len(body)}\r\n"
        elif request.startswith("SETUP"):
            port = ports[client] = re.search(r"client_port=(\d+)-\d+", request)
            wanted = "UDP" if port else "TCP"
            (asked if asked is not None else []).append(wanted)
            status = status if wanted in transports else "461 Unsupported Transport"
            head += "Transport: RTP/AVP%s\r\n" % (f";unicast;{port[0]}" if port else
                                                  "/TCP;unicast;interleaved=0-1")
        number = re.search(r"CSeq: (\d+)", request)[1]
        client.sendall(f"RTSP/1.0 {status}\r\nCSeq: {number}\r\n{head}\r\n{body}".encode())
        return play(client) if request.startswith("PLAY") else True
    return serving(answer, tls)


def certificate(name, address=None, signer=None):
    """Writes NAME.pem, and gives the context of a server that has it."""
    command = ("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
               f"-subj /CN={name} -keyout {name}.key -out {name}.pem")
    command += f" -addext subjectAltName=IP:{address}" if address else ""
    command += f" -CA {signer}.pem -CAkey {signer}.key" if signer else ""
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{name}.pem", f"{name}.key")
    return context
