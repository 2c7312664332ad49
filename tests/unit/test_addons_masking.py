import base64
import json

import pytest

from cdktf_k3s.runtime.addons.flux.masking import mask

SECRETS = ["hunter2", "pässword???>>>", 'two "lines"\nof a key\n']


def encoded(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


@pytest.mark.parametrize("secret", [*SECRETS, "ab"])
def test_a_secret_is_masked_as_written_quoted_and_in_base64(secret):
    for form in (secret, json.dumps(secret, ensure_ascii=False)[1:-1], encoded(secret), encoded(f"{secret}\n")):
        assert set(mask(f"<{form}>", [secret]).replace("\\n", "")) <= set("<*>\n")


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_is_masked_anywhere_inside_a_longer_base64_text(secret, encode):
    for before, after, glued in ((b, a, g) for b in range(3) for a in range(3) for g in range(4)):
        word = "x" * glued + encoded("u" * before + secret + "@" * after, encode)
        assert mask(f'value "{word}" and {word.rstrip("=")}.', [secret]) == 'value "***" and ***.'


def test_a_secret_that_is_given_in_base64_is_masked_decoded_too():
    assert mask(f"invalid: hunter2, {encoded('hunter2')}", [encoded("hunter2")]) == "invalid: ***, ***"


def test_other_text_stays():
    text = f"Secret/flux-system/db dry-run failed (Invalid): main@sha1:{'0123456789abcdef' * 3} {encoded('public')} é"
    assert mask(text, [*SECRETS, "", "{\n~\n}"]) == mask(text, []) == text
