"""Keeping the passwords and tokens in addresses out of everything that is printed or stored."""

import re

_CREDENTIAL = r"[\w-]*(?:pass|pw|token|secret|key|auth|user|sig)[\w-]*"


def host_of(url: str) -> str:
    """Only the scheme and host, since a password may stand anywhere else."""
    scheme, _, rest = url.partition("://")
    before, _, after = rest.rpartition("@")
    # An @ after a ? may be inside a password in the query, so neither side is safe to show.
    return f"{scheme}://" + ("…" if "?" in before else re.split(r"[/?#;&]", after)[0])


def without_credentials(address: str) -> str:
    """What identifies a stream or pipeline whatever its password. For hashing, not for showing."""
    address = re.sub(rf"(?i)\b{_CREDENTIAL}=[^\s&]*", "", address)
    return re.sub(r"://\S*@", "://", address)
