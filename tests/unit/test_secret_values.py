import os

import pytest

from cdktf_k3s.runtime.secret_values import MissingSecret, read_bytes
from cdktf_k3s.spec.node_files import MAX_BYTES
from cdktf_k3s.spec.secret import Secret


def test_a_secret_file_is_read_up_to_the_limit_and_refused_past_it(tmp_path):
    (path := tmp_path / "large").touch()
    os.truncate(path, MAX_BYTES)
    assert len(read_bytes(Secret.file(path))) == MAX_BYTES

    os.truncate(path, MAX_BYTES + 1)
    with pytest.raises(MissingSecret, match="larger than the limit of 64 MiB"):
        read_bytes(Secret.file(path))
