"""Keeping the passwords and tokens in addresses out of everything that is printed or stored."""

import re

# A user's name or a password, as a whole parameter. A value that runs on into other settings, as
# in password=x;channel=2, is not one. Nor is a key or a token, which may be what picks the stream.
_LOGIN_PARAMETER = re.compile(
    r"(?i)(?<=[?&/\s])(?:user(?:name|-id|-pw)?|pass(?:word|wd)?|pwd?)=[^\s&=/;,?]*(?=[\s&]|$)"
)
_LOGIN_BEFORE_HOST = re.compile(r"(?<=://)[^\s/?]*@")


def host_of(url: str) -> str:
    """Only the scheme and host, since a password may stand anywhere else."""
    scheme, _, rest = url.partition("://")
    login, _, after_login = rest.rpartition("@")
    # An @ after a ? may be inside a password in the query, so neither side is safe to show.
    if "?" in login:
        return f"{scheme}://…"
    host, *_ = re.split(r"[/?#;&]", after_login)
    return f"{scheme}://{host}"


def without_credentials(address: str) -> str:
    """What identifies a stream or pipeline whatever its password. For hashing, not for showing."""
    return _LOGIN_BEFORE_HOST.sub("", _LOGIN_PARAMETER.sub("", address))
