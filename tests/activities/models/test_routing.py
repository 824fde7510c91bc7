import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.models.routing import check_study_models, has_model, model_of, roles_of, route
from domain.core.errors import Code, ScholarError
from domain.core.spending import Limits
from tests.activities.models.rows import KEY, PROVIDERS, services

LOCAL = {"provider": "openai-compatible", "base_url": "http://127.0.0.1:1/v1"}


def profile(*ids, **options):
    return services({id: LOCAL | {"name": f"{id}-8b"} for id in ids}, **options)


def refusal(code, function, *arguments):
    with pytest.raises(ScholarError) as caught:
        function(*arguments)
    assert caught.value.code is code
    return caught.value.message


@pytest.mark.parametrize(
    ("role", "study", "hint", "id"),
    [
        ("writer", {}, None, "default"),
        ("reviewer", {}, None, "reviewer"),
        ("reviewer", {}, "big", "big"),
        ("reviewer", {}, "big-8b", "big"),
        ("reviewer", {}, "one that the profile lacks", "reviewer"),
        ("reviewer", {"writer": "own"}, None, "reviewer"),
        ("reviewer", {"default": "own"}, "big", "own"),
        ("reviewer", {"default": "own", "reviewer": "default"}, "big", "default"),
    ],
)
def test_a_study_comes_before_a_hint_and_a_hint_before_the_profile(role, study, hint, id):
    assert route(profile("default", "reviewer", "big", "own"), role, study, hint).id == id


def test_a_role_with_no_model_is_told_what_to_write():
    assert "models.default = {" in refusal(Code.MODEL_MISSING, route, profile(), "writer", {})
    some = profile("reviewer", "big")
    assert "`[models.writer]`" in refusal(Code.MODEL_MISSING, route, some, "writer", {})
    assert (has_model(some, "writer", {}), has_model(some, "writer", {"writer": "big"})) == (
        False,
        True,
    )
    assert (roles_of(some, "reviewer"), roles_of(some, "big")) == (["reviewer"], [])
    broken = profile(fault="line 3 is wrong.")
    assert "line 3 is wrong." in refusal(Code.MODEL_MISSING, route, broken, "writer", {})


def test_a_studys_models_are_checked_before_any_agent_starts():
    rows = profile("default", "big")
    misspelt = refusal(Code.INVALID_STUDY, check_study_models, rows, {"writter": "big"}, Limits())
    assert "nearest is `writer`" in misspelt
    unknown = refusal(Code.MODEL_MISSING, check_study_models, rows, {"writer": "bug"}, Limits())
    assert "nearest is `big`" in unknown


def test_a_limit_in_dollars_needs_the_price_of_each_model_that_serves():
    priced = {"provider": "deepseek", "name": "deepseek-flash", "base_url": LOCAL["base_url"]}
    rows = services({"default": priced, "own": LOCAL | {"name": "deepseek-flash"}})
    check_study_models(rows, {}, Limits(usd=1))
    check_study_models(rows, {"writer": "own"}, Limits())
    message = refusal(
        Code.PRICE_UNKNOWN, check_study_models, rows, {"writer": "own"}, Limits(usd=1)
    )
    assert "`[models.own]`" in message


@pytest.mark.parametrize("provider", ["deepseek", "anthropic", "openai"])
def test_a_provider_needs_a_key_and_a_name_and_nothing_more(provider):
    variable = f"{provider.upper()}_API_KEY"
    rows = {"default": {"provider": provider, "name": PROVIDERS[provider]}}
    model = model_of(services(rows, {variable: f" {KEY}\n"}), "default")
    assert (model.key, model.base_url.split("/")[2]) == (KEY, f"api.{provider}.com")
    assert model.price.output > 0
    assert model.context >= 128_000
    assert KEY not in repr(model)
    unset = refusal(Code.SECRET_MISSING, model_of, services(rows), "default")
    assert f"{variable}. Export it" in unset


def key_in(file):
    return services({"default": LOCAL | {"name": "x", "api_key_file": str(file)}}), "default"


@pytest.mark.parametrize("form", ["{}", "{}\n", "\ufeff{}\r\n\r\n", " {}\u00a0"])
def test_a_key_file_is_read_as_editors_save_it(tmp_path, form):
    (file := tmp_path / "密钥 1.txt").write_bytes(form.format(KEY).encode())
    assert model_of(*key_in(file)).key == KEY


@pytest.mark.parametrize(
    "content",
    [b"", f'"{KEY}"'.encode(), f"{KEY}\r\nx-evil: 1".encode(), KEY.encode("utf-16"), b"k" * 10**5],
    ids=["empty", "quoted", "two lines", "UTF-16", "huge"],
)
def test_a_file_that_is_not_a_key_is_named_and_not_shown(tmp_path, content):
    file = tmp_path / "key"
    assert "cannot be read" in refusal(Code.SECRET_MISSING, model_of, *key_in(file))
    file.write_bytes(content)
    message = refusal(Code.SECRET_MISSING, model_of, *key_in(file))
    assert "`models.default.api_key_file`" in message
    assert KEY not in message


@pytest.mark.parametrize("end", ["", "/", "/chat/completions", "/chat/completions/"])
def test_a_base_url_is_taken_as_people_paste_it(end):
    rows = {"default": LOCAL | {"name": "x", "base_url": f" {LOCAL['base_url']}{end}"}}
    assert model_of(services(rows), "default").base_url == LOCAL["base_url"]


@given(st.integers(1024, 10**8))
def test_any_context_leaves_most_of_its_room_to_the_prompt(context):
    model = model_of(services({"x": LOCAL | {"name": "x", "context": context}}), "x")
    assert 256 <= model.max_tokens <= min(context // 4, 32_000)
