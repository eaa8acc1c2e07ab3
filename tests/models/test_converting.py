"""A checkpoint of one tensor, converted by the engine's own quantiser."""

import json

import gguf
import numpy as np
import pytest

from kenning.models.local.convert import convert
from tests.support.ken import write

WEIGHTS = np.random.default_rng(0).normal(size=(300, 512)).astype(np.float32)
SIZES = (
    "num_hidden_layers max_position_embeddings hidden_size intermediate_size num_attention_heads "
    "num_key_value_heads rms_norm_eps rope_theta vocab_size bos_token_id eos_token_id"
)


@pytest.fixture
def checkpoint(tmp_path):
    halves = (WEIGHTS.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    entry = {"dtype": "BF16", "shape": WEIGHTS.shape, "data_offsets": [0, len(halves)]}
    header = json.dumps({"model.layers.0.mlp.up_proj.weight": entry}).encode()
    files = {
        "model.safetensors": len(header).to_bytes(8, "little") + header + halves,
        "config.json": {"model_type": "smollm3", **dict.fromkeys(SIZES.split(), 1)},
        "tokenizer.json": {"added_tokens": [], "model": {"merges": ["a b"], "vocab": {"a": 0}}},
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    write(tmp_path, files)
    return [tmp_path / "model.safetensors"]


@pytest.mark.parametrize(("quantisation", "error"), [("Q4_K_S", 0.08), ("Q8_0", 0.01)])
def test_the_weights_come_back_nearly_as_they_were(tmp_path, checkpoint, quantisation, error):
    convert(checkpoint, tmp_path / "m.gguf", quantisation, lambda _: None)
    [tensor] = gguf.GGUFReader(tmp_path / "m.gguf").tensors
    assert quantisation.startswith(tensor.tensor_type.name)
    assert (gguf.dequantize(tensor.data, tensor.tensor_type) - WEIGHTS).std() < error


def test_an_interrupt_leaves_no_file(tmp_path, checkpoint):
    def interrupt(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        convert(checkpoint, tmp_path / "m.gguf", "Q8_0", interrupt)
    assert not list(tmp_path.glob("m.*"))
