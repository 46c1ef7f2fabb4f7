"""Barcodes from zint, which shares no code with the reader."""
import functools
import shutil
import subprocess

import cv2
import numpy as np
import pytest


@functools.cache
def code(kind, content, *options):
    """Black on white, with two pixels to a module. Bytes go in as they are, and text as UTF-8."""
    if not shutil.which("zint"):
        pytest.skip("no zint")
    given = content if isinstance(content, bytes) else content.encode()
    command = ["zint", "-b", kind, "--input=-", "--direct", "--filetype=png", "--notext",
               "--whitesp=10", "--vwhitesp=5", *["--binary"] * (given is content), *options]
    png = subprocess.run(command, input=given, capture_output=True, check=True).stdout
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)


def qr(content, *options):
    return code("QRCODE", content, *options)


def stacked(*images):
    width = max(image.shape[1] for image in images)
    return np.vstack([np.pad(image, ((0, 30), (0, width - image.shape[1])), constant_values=255)
                      for image in images])
