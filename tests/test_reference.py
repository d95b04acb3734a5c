import json
import re
from pathlib import Path

import jsonschema
import msgspec
import pytest
import yaml

from harvest.config.reference import commented_config, generated_docs, json_schema
from harvest.data.plan import plan_for

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "configs").glob("*.yaml"))


def test_the_generated_docs_are_current():
    for path, content in generated_docs(ROOT / "docs").items():
        if path.read_text("utf-8") != content:
            pytest.fail(f"docs/{path.name} is behind the schema: run `make docs`")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_examples_load_and_suit_the_json_schema(example, tmp_path):
    assert plan_for(str(example), tmp_path).source == example
    jsonschema.validate(yaml.safe_load(example.read_bytes()), json.loads(json_schema()))


@pytest.mark.parametrize("wrong", [{"dept": 1}, {"threads": 0}, {"limits": {"files": "a"}}, {"parser": "x"}])
def test_the_json_schema_rejects_mistakes(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"url": "example.org"} | wrong, json.loads(json_schema()))


def test_each_commented_key_shows_its_real_default(tmp_path):
    commented = commented_config({"url": ["https://example.org/"]})
    jsonschema.validate(yaml.safe_load(commented), json.loads(json_schema()))
    uncommented, keys = re.subn(r"(?m)^( *)#(?=\w)", r"\1", commented)
    assert keys > 20
    configs = []
    for content in ("url: example.org", commented, uncommented):
        (tmp_path / "a.yaml").write_text(content, "utf-8")
        configs.append(msgspec.to_builtins(plan_for(str(tmp_path / "a.yaml"), tmp_path).config))
    assert configs[0] == configs[1] == configs[2]
