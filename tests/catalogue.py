"""Keeps the translations in step with the messages in the source.

python tests/catalogue.py            lists what is missing or wrong
python tests/catalogue.py --update   also rewrites each .po file, with empty entries to fill in
"""

import argparse
import ast
import sys
from pathlib import Path
from string import Formatter

from babel.messages import Catalog, pofile

import lualens
import lualens_kernel
from lualens.messages import ENGLISH, LANGUAGES, catalogue_path
from lualens_kernel import checks

TRANSLATED = [code for code in LANGUAGES if code != ENGLISH]
FORMS_OF_MARKER = {"message": 1, "template": 1, "plural": 2, "plural_template": 2}


def messages_in(path):
    """Each a text, or a pair of singular and plural."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    markers = {
        alias.asname or alias.name: FORMS_OF_MARKER[alias.name]
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module == "lualens.messages"
        for alias in node.names
        if alias.name in FORMS_OF_MARKER
    }
    calls = (node for node in nodes if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        forms = call.args[: (markers or FORMS_OF_MARKER).get(getattr(call.func, "id", ""), 0)]
        if any(isinstance(form, ast.JoinedStr) for form in forms):
            raise ValueError(f"{path}:{call.lineno}: a message cannot be an f-string")
        if forms and all(isinstance(form, ast.Constant) for form in forms):
            yield tuple(form.value for form in forms) if len(forms) == 2 else forms[0].value


def source_messages():
    """Every message, with the files that have it."""
    found = {}
    for package in lualens, lualens_kernel:
        folder = Path(package.__file__).parent
        pairs = [(path, one) for path in sorted(folder.rglob("*.py")) for one in messages_in(path)]
        for path, one in pairs + (list(checks.messages()) if package is lualens_kernel else []):
            found.setdefault(one, set()).add(path.relative_to(folder.parent).as_posix())
    return found


def read(code):
    with catalogue_path(code).open("rb") as file:
        return pofile.read_po(file)


def forms_of(entry):
    return (entry,) if isinstance(entry, str) else tuple(entry)


def parts_of(text):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(text) if name is not None}


def problems(catalogue, wanted):
    entries = {forms_of(entry.id): entry for entry in catalogue if entry.id}
    for english in map(forms_of, wanted):
        entry = entries.pop(english, None)
        if entry is None or entry.fuzzy or not all(forms_of(entry.string)):
            yield f"missing: {english[0]!r}"
            continue
        for original, text in zip(english, forms_of(entry.string), strict=True):
            if parts_of(original) != parts_of(text):
                yield f"other parts: {original!r} became {text!r}"
            elif text.count("`") % 2:
                yield f"a backtick is not closed: {text!r}"
    yield from (f"no longer used: {english[0]!r}" for english in entries)


def update(code, wanted):
    """A message whose English has changed keeps its translation, marked fuzzy and not shown."""
    catalogue, fresh = read(code), Catalog()
    for one, files in wanted.items():
        fresh.add(one, locations=[(file, None) for file in sorted(files)])
    catalogue.update(fresh, update_creation_date=False)
    write(code, catalogue)


def write(code, catalogue):
    for entry in catalogue:
        entry.flags &= {"fuzzy"}  # Babel takes a magic's % for a format.
    with catalogue_path(code).open("wb") as file:
        pofile.write_po(file, catalogue, width=100, ignore_obsolete=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--update", action="store_true", help="rewrite the .po files first")
    should_update, wanted, found = parser.parse_args().update, source_messages(), []
    for code in TRANSLATED:
        if should_update:
            update(code, wanted)
        found += [f"{code}: {problem}" for problem in problems(read(code), wanted)]
    print("\n".join(found) or f"All {len(wanted)} messages are translated.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
