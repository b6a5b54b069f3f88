"""E-mails, alone or in a mailbox: who wrote to whom, the subject, and the body."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from namelore.core.document import Document
from namelore.formats.inputs.source import Input, Malformed, with_lf
from namelore.formats.texts.markup import html_text
from namelore.formats.texts.plain import whole_file

if TYPE_CHECKING:
    from email.message import EmailMessage

_SHOWN = ("From", "To", "Cc", "Subject")
_KEPT = {"message_id": "Message-ID", "date": "Date"}
_OPENS_MESSAGE = re.compile(rb"From \S* .*\d:\d\d|From -?\s*$")
_ESCAPED = re.compile(rb">+From ")


@whole_file
def read_message(source: Input) -> Document:
    return _document(source.stream.read(), source)


def read_mailbox(source: Input) -> Iterator[Document]:
    for number, lines in _messages(source):
        source.line = number
        for document in whole_file(partial(_document, b"".join(lines)))(source):
            if source.name_in_folder:
                document.fields["id"] += f":{source.line}"
            yield document


def _messages(source: Input) -> Iterator[tuple[int, list[bytes]]]:
    """Each message's first line number, and its lines. The `mailbox` module cannot read a pipe."""
    first, lines = 1, list[bytes]()
    for number, line in enumerate((line for run in source.stream for line in run.splitlines(True)), 1):
        if _OPENS_MESSAGE.match(line):
            if lines:
                yield first, lines
            first, lines = number, []
        elif lines or line.strip():
            lines.append(line[1:] if _ESCAPED.match(line) else line)
    if lines:
        yield first, lines


def _document(data: bytes, source: Input) -> Document:
    from email import message_from_bytes, policy

    try:
        message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
        text = "\n\n".join(filter(None, _texts(message, source)))
        fields = {key: str(message[name]).strip() for key, name in _KEPT.items() if name in message}
    except UnicodeError as error:
        raise Malformed(
            f"the message is not in its stated charset, or else that of --encoding ({error})"
        ) from None
    except (LookupError, ValueError, AttributeError, RecursionError) as error:  # From malformed headers.
        raise Malformed(f"the message cannot be parsed ({error})") from None
    return Document(text, fields=fields)


def _texts(part: "EmailMessage", source: Input) -> Iterator[str]:
    """A part's headers and text. Of alternatives the plain one is read, and forwarded messages are too."""
    yield "\n".join(f"{name}: {value}" for name in _SHOWN for value in part.get_all(name, ()) if value)
    if part.is_multipart():
        inner: list[EmailMessage] = part.get_payload()  # type: ignore[assignment]
        bodies = (_texts(each, source) for each in inner)
        if part.get_content_subtype() == "alternative":
            yield next(filter(None, ("\n\n".join(filter(None, body)) for body in bodies)), "")
        else:
            yield from (text for body in bodies for text in body)
    elif part.get_content_type() in ("text/plain", "text/html") and not part.is_attachment():
        data: bytes = part.get_payload(decode=True)  # type: ignore[assignment]
        charset = part.get_content_charset("us-ascii")  # The default, which senders also state untruly.
        text = data.decode(source.options.encoding if charset == "us-ascii" else charset)
        yield html_text(text) if part.get_content_subtype() == "html" else with_lf(text).strip()
    else:
        source.note("attachments skipped")
