"""Ed25519 as SS-2 and SS-8 want it with `strict_signatures`. All arithmetic is libsodium's."""

from nacl.bindings import crypto_core_ed25519_add
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

_IDENTITY = (1).to_bytes(32, "little")


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = SigningKey(seed)
        self.public_key = bytes(self._key.verify_key)

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message).signature


def decompresses(key: bytes) -> bool:
    # Not `is_valid_point`: that also refuses points of mixed order, which SS-2 allows.
    try:
        crypto_core_ed25519_add(key, _IDENTITY)
    except CryptoError:
        return False
    return True


def has_small_order(key: bytes) -> bool:
    """Whether eight times the key, which must decompress, is the identity (SS-2)."""
    point = key
    for _ in range(3):
        point = crypto_core_ed25519_add(point, point)
    return point == _IDENTITY


def verify(key: bytes, message: bytes, signature: bytes) -> bool:
    # libsodium's check is SS-8's strict one: no cofactor, a reduced S, and no A or R of small order. It also
    # refuses a non-canonical A, but nobody knows the secret of such a key unless it is of small order.
    try:
        VerifyKey(key).verify(message, signature)
    except CryptoError:
        return False
    return True
