"""Authors and maintainers, parsed from the free-text name and email fields."""

import re

from msgspec import Struct

MAX_FIELD_LENGTH = 20_000

_ADDRESS = r"[^\s<>()\[\]@,;:\"]{1,64}@[^\s<>()\[\]@,;:\"]{1,255}"
_ITEM = re.compile(r'(?:"[^"]*"|<[^<>]*>|\([^()]*\)|[^,;\n])+')
_NAMED = re.compile(rf"[<(]\s*(?:mailto:)?({_ADDRESS})\s*[>)]?|(?:mailto:)?({_ADDRESS})")
_SUFFIX = re.compile(
    r"(?:inc|ltd|llc|llp|l\.l\.c|l\.p|co|corp|gmbh|plc|pbc|s\.a|b\.v|s\.r\.o|limited|incorporated"
    r"|jr|sr|ii|iii|iv|ph\.?d|m\.d|et al)(?:\.|\b)",
    re.IGNORECASE,
)
_AND = re.compile(r"\s(?:and|&)\s")
_LEADING_AND = re.compile(r"^(?:and|&)(?:\s+|$)")


class Contact(Struct, frozen=True, gc=False):
    """An author or a maintainer. Either the name or the email address may be missing."""

    name: str | None
    email: str | None


def read_contacts(names: str | None, addresses: str | None) -> tuple[Contact, ...]:
    """The contacts in both fields. An address is paired with a name only when that is certain."""
    named = _split(names or "")
    addressed = _split(addresses or "")
    if not any(contact.email for contact in named):
        if len(addressed) > 1 and len(named) != len(addressed):
            with_and = _split(_AND.sub(", ", names or ""))
            named = with_and if len(with_and) == len(addressed) else named
        if len(named) == len(addressed) and not any(contact.name for contact in addressed):
            return tuple(Contact(n.name, a.email) for n, a in zip(named, addressed, strict=True))
    known_names = {contact.name for contact in addressed}
    known_addresses = {contact.email for contact in named if contact.email}
    return tuple(
        dict.fromkeys(
            [contact for contact in named if contact.email or contact.name not in known_names]
            + [contact for contact in addressed if contact.email not in known_addresses]
        )
    )


def _split(field: str) -> list[Contact]:
    if len(field) > MAX_FIELD_LENGTH:
        return [Contact(field, None)]
    items: list[str] = []
    for item in map(str.strip, _ITEM.findall(field)):
        continues_a_name = _SUFFIX.match(item) and not re.match(_ADDRESS, item)
        if items and continues_a_name and "@" not in items[-1]:
            items[-1] += f", {item}"
        elif item:
            items.append(item)
    return [contact for item in items for contact in _read_item(_decoded(item))]


def _decoded(item: str) -> str:
    """The text of RFC 2047's encoded words, in which some build tools write accented names."""
    if "=?" not in item:
        return item
    from email.headerregistry import HeaderRegistry  # Slow to import.

    try:
        return str(HeaderRegistry()("comments", item))
    except ValueError:
        return item


def _read_item(item: str) -> list[Contact]:
    contacts = []
    end = 0
    for match in _NAMED.finditer(item):
        contacts.append(Contact(_tidy(item[end : match.start()]), match[1] or match[2]))
        end = match.end()
    rest = _tidy(item[end:])
    if not contacts:
        return [Contact(rest, None)] if rest else []
    if contacts[-1].name is None and rest:
        contacts[-1] = Contact(rest.strip("()"), contacts[-1].email)
    return contacts


def _tidy(name: str) -> str | None:
    name = _LEADING_AND.sub("", name.strip())
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = name[1:-1].replace('\\"', '"').strip()
    return name if name != "UNKNOWN" and any(map(str.isalnum, name)) else None
