import base64
import hashlib
import json
import math
import struct
import zlib

import numpy as np
import pyarrow as pa
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM


class Parts:
    """A result file taken apart, and put together again, by the specification alone."""

    def __init__(self, data):
        magic, self.version, length = struct.unpack_from("<8sII", data)
        assert magic == b"\x89GSC-CVX"
        assert struct.unpack("<I", data[-4:]) == (zlib.crc32(data[:-4]),)
        header, start = json.loads(data[16 : 16 + length]), 16 + length
        self.content, self.arrays = header["content"], {}
        for entry in header["arrays"]:
            size = np.dtype(entry["dtype"]).itemsize * math.prod(entry["shape"])
            raw = pa.decompress(data[start : start + entry["packed"]], size, "zstd", asbytes=True)
            array = np.frombuffer(raw, entry["dtype"]).reshape(entry["shape"])
            self.arrays[entry["name"]] = array.copy()
            start += entry["packed"]

    def pieces(self):
        frames = [pa.compress(a.tobytes(), "zstd", asbytes=True) for a in self.arrays.values()]
        entries = [
            {"name": name, "dtype": array.dtype.str, "shape": array.shape, "packed": len(frame)}
            for (name, array), frame in zip(self.arrays.items(), frames, strict=True)
        ]
        return {"content": self.content, "arrays": entries}, b"".join(frames)

    def join(self, header=None, body=None):
        own_header, own_body = self.pieces()
        header = own_header if header is None else header
        text = header if isinstance(header, bytes) else json.dumps(header).encode()
        data = struct.pack("<8sII", b"\x89GSC-CVX", self.version, len(text)) + text
        data += own_body if body is None else body
        return data + struct.pack("<I", zlib.crc32(data))

    def _cipher(self, X, y):
        seal, X, count = self.content["seal"], np.asarray(X, float), min(len(y), 32)
        sums = [X[k * len(y) // count] @ np.sqrt(2 + np.arange(X.shape[1])) for k in range(count)]
        cells = [math.floor(each / seal["step"] - seal["offset"]) for each in sums]
        labels = bytes(int(label > 0) for label in y)
        secret = hashlib.sha256(labels + struct.pack(f"<{count}d", *cells)).digest()
        salt = base64.b64decode(seal["salt"])
        return AESGCM(hashlib.scrypt(secret, salt=salt, n=2**14, r=8, p=1, dklen=32))

    def unseal(self, X, y):
        return Parts(self._cipher(X, y).decrypt(bytes(12), self.arrays["sealed"].tobytes(), None))

    def seal(self, data, X, y):
        sealed = self._cipher(X, y).encrypt(bytes(12), data, None)
        self.arrays["sealed"] = np.frombuffer(sealed, np.uint8)


@pytest.fixture
def take_apart():
    return lambda path: Parts(path.read_bytes())
