"""The two signature schemes (TC-6). All arithmetic is libsecp256k1's and libsodium's."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from coincurve import PrivateKey, PublicKey
from coincurve._libsecp256k1 import ffi  # type: ignore[import-not-found]
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

_FIRST_HEADER_BYTE = 31


@dataclass(frozen=True)
class Scheme:
    signature_length: int
    sign: Callable[[bytes, bytes], bytes]  # secret, digest
    verify: Callable[[bytes, bytes, bytes], bool]  # key, digest, signature


def _is_canonical(signature: bytes) -> bool:
    # The first two bytes of r, and of s, say both that the top bit is clear and that no zero byte is spare.
    starts = (int.from_bytes(signature[at : at + 2], "big") for at in (1, 33))
    return 0 <= signature[0] - _FIRST_HEADER_BYTE < 4 and all(0x0080 <= start < 0x8000 for start in starts)


def _sign_secp256k1(secret: bytes, digest: bytes) -> bytes:
    key = PrivateKey(secret)

    def attempt(number: int) -> bytes:
        nonce_data = ffi.new("unsigned char[32]", number.to_bytes(32, "little"))
        compact = key.sign_recoverable(digest, hasher=None, custom_nonce=(ffi.NULL, nonce_data))
        return bytes([_FIRST_HEADER_BYTE + compact[64]]) + compact[:64]

    return next(filter(_is_canonical, map(attempt, count())))


def _verify_secp256k1(key: bytes, digest: bytes, signature: bytes) -> bool:
    if len(signature) != 65 or not _is_canonical(signature):
        return False
    compact = signature[1:] + bytes([signature[0] - _FIRST_HEADER_BYTE])
    try:
        return PublicKey.from_signature_and_message(compact, digest, hasher=None).format() == key
    except ValueError:
        return False


def _sign_ed25519(secret: bytes, digest: bytes) -> bytes:
    return SigningKey(secret).sign(digest).signature


def _verify_ed25519(key: bytes, digest: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(key).verify(digest, signature)  # libsodium's check is the strict one.
    except CryptoError:
        return False
    return True


SCHEMES = {
    "secp256k1": Scheme(65, _sign_secp256k1, _verify_secp256k1),
    "ed25519": Scheme(64, _sign_ed25519, _verify_ed25519),
}
