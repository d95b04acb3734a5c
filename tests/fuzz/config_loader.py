"""Fuzzes the config loader: `python tests/fuzz/config_loader.py -max_total_time=600` (needs atheris).

Any input gives a ConfigError or a config, and a config reads back the same after it is saved.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["harvest", "yaml"]):
    import yaml  # noqa: F401

    from harvest.config import nodes
    from harvest.config.naming import default_name
    from harvest.config.reader import Reader
    from harvest.config.reference import commented_config
    from harvest.config.shapes import config_shape
    from harvest.config.writer import to_yaml, typed

PLACE = nodes.Place("fuzz.yaml", 1)


def load(content, settings=()):
    reader = Reader()
    values = reader.read(nodes.from_yaml(content, PLACE))
    for setting in settings:
        values = reader.read(nodes.from_setting(setting), over=values)
    return reader.config(values), to_yaml(typed(values, config_shape()))


def check(data):
    content, *settings = data.split(b"\n--set ")
    try:
        config, saved = load(content, [setting.decode(errors="surrogateescape") for setting in settings])
    except nodes.ConfigError as error:
        assert str(error)
        return
    again, saved_again = load(saved.encode())
    assert (again.url, saved_again) == (config.url, saved)
    load(saved, [f"name={default_name(config.url[0])}"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        shutil.copytree(Path(__file__).parents[2] / "configs", corpus, dirs_exist_ok=True)
        every_key = commented_config({"url": ["https://ann:secret@example.org/"]}).splitlines()
        keys = "\n".join(line.replace("#", "") for line in every_key if "##" not in line)
        Path(corpus, "every-key").write_text(keys)
        Path(corpus, "settings").write_text("url: a.org\n--set limits.time=1h30m\n--set filters.exclude=re:a")
        atheris.Setup([*sys.argv, "-timeout=10", "-max_len=2048", corpus], check)
        atheris.Fuzz()
