"""Plain text: one document, or one a line. Other files that are one document are named as these are."""

from collections.abc import Callable, Iterator

from namelore.core.document import LONGEST_TEXT, Document, too_long
from namelore.formats.inputs.source import Input, Malformed


def read(source: Input) -> Iterator[Document]:
    name = source.name_in_folder
    source.note("files read as plain text, with no labels", bool(name) and source.wants_entities)
    if not source.options.lines:
        blocks, length = [], 0
        for block in source.blocks():
            if (length := length + len(block)) > LONGEST_TEXT:
                raise too_long(source.path)
            blocks.append(block)
        yield Document(
            "".join(blocks), labelled=False, fields={"id": name} if name else {}, place=source.path
        )
        return
    for number, line in source.numbered_lines():
        fields = {"id": f"{name}:{number}"} if name else {}
        yield Document(line, labelled=False, fields=fields, place=f"{source.path}:{number}")


def whole_file(extract: Callable[[Input], Document]) -> Callable[[Input], Iterator[Document]]:
    """The reader of a format whose files are one unlabelled document each."""

    def read_whole(source: Input) -> Iterator[Document]:
        try:
            document = extract(source)
        except Malformed as cause:
            source.reject(cause)
        else:
            named = {"id": source.name_in_folder} if source.name_in_folder else {}
            yield Document(document.text, labelled=False, fields=named | document.fields, place=source.place)

    return read_whole
