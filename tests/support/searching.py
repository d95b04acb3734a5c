"""Documents to search, and the command's results."""

import io
import zipfile

from tests.support.server import Reply


def page(title, body, language=""):
    return f'<!doctype html><html lang="{language}"><meta charset="utf-8"><title>{title}</title><body>{body}'


def pdf(*pages):
    """Each page is its lines, with a line break between them."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        stream = (
            "BT /F1 12 Tf 20 150 Td " + "".join(f"({line}) Tj 0 -14 Td " for line in text.split("\n")) + "ET"
        )
        uses = f"/Contents {len(objects) + 2} 0 R/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]{uses}>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    content, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(content)}\n%%EOF"
    return Reply(content + table + trailer, "application/pdf")


def zipped(members):
    """As a server sends a file that it has no type for."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return Reply(archive.getvalue(), "application/octet-stream")


def found(mirror, *words):
    result = mirror.command("search", "--json", "--limit", "0", *words)
    assert result.status == 0
    return ["/" + hit["url"].split("/", 3)[3] for hit in result.json]
