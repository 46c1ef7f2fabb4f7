"""An RTSP camera on loopback that shows a film round and round, from wherever its clock has got."""
import itertools
import struct
import time

from films import packets_of
from servers import rtsp_camera


class Reel:
    """The timed packets that one client gets. `is_up` is asked before each picture."""

    def __init__(self, film, rate, is_up=lambda: True):
        self.pictures = [[packet for _, packet in group] for _, group in
                         itertools.groupby(packets_of(film, "H264", 1400), lambda each: each[0])]
        self.rate, self.is_up, self.began = rate, is_up, time.monotonic()

    def position(self):
        return int((time.monotonic() - self.began) * self.rate)

    def __iter__(self):
        first, numbers = self.position(), itertools.count()
        for picture in itertools.takewhile(lambda _: self.is_up(), itertools.count(first)):
            stamp = picture * 90000 // self.rate % 2 ** 32
            for packet in self.pictures[picture % len(self.pictures)]:
                head = packet[:2] + struct.pack(">HI", next(numbers) % 2 ** 16, stamp)
                yield (picture - first) / self.rate, head + packet[8:]


def looping_camera(reel):
    return rtsp_camera("H264", reel, transports=["TCP"])
