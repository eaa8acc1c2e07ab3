"""Writes a SmolLM checkpoint as a GGUF file, from the safetensors in its repository."""

import ctypes
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from xllamacpp import xllamacpp

_ENGINE = ctypes.CDLL(xllamacpp.__file__)
_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe"}  # by architecture
_ROWS_AT_ONCE = 128  # so that each thread has some, and none takes much memory


def convert(
    weights: Sequence[Path], target: Path, quantisation: str, on_read: Callable[[int], None]
) -> None:
    """The configuration and tokenizer lie beside `target`. `on_read` is told the bytes done so far."""
    config, tokenizer, chat = (
        json.loads(target.with_name(name).read_bytes())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    draft = target.with_suffix(".draft")
    writer = gguf.GGUFWriter(draft, config["model_type"])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    usual = gguf.GGMLQuantizationType[quantisation.removesuffix("_S")]
    _describe(writer, config)
    _add_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(
        chat.get("chat_template") or target.with_name("chat_template.jinja").read_text("utf-8")
    )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    done = 0
    for source, tensor in chain.from_iterable(map(_tensors, weights)):
        on_read(done)
        done += tensor.nbytes
        name = names.get_name(source, try_suffixes=(".weight",))
        assert name, source
        if count := heads.get(source.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, and transformers the two halves of a head.
            shape = tensor.shape
            tensor = tensor.reshape(count, 2, -1, shape[1]).swapaxes(1, 2).reshape(shape)
        if tensor.ndim == 1:
            writer.add_tensor(name, _widened(tensor))
            continue
        # The embeddings also choose each token, and suffer most from rounding.
        kind = gguf.GGMLQuantizationType.Q8_0 if "token_embd" in name else usual
        slabs = np.array_split(tensor, len(tensor) // _ROWS_AT_ONCE + 1)
        with ThreadPoolExecutor() as threads:
            blocks = np.concatenate(list(threads.map(partial(_quantised, kind), slabs)))
        writer.add_tensor(name, blocks, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


def _quantised(kind: gguf.GGMLQuantizationType, rows: NDArray[np.uint16]) -> NDArray[np.uint8]:
    """By the engine's own code, since `gguf` cannot write K-quants."""
    wide = np.ascontiguousarray(_widened(rows))
    blocks = np.empty(gguf.quant_shape_to_byte_shape(wide.shape, kind), np.uint8)
    extent = map(ctypes.c_int64, (0, *wide.shape))
    _ENGINE.ggml_quantize_chunk(int(kind), wide.ctypes, blocks.ctypes, *extent, None)
    return blocks


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    added, merges = tokenizer["added_tokens"], tokenizer["model"]["merges"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    # A control token is left out of the reply's text, and `<think>` must stay in.
    kinds = {
        token["content"]: gguf.TokenType["CONTROL" if token["special"] else "USER_DEFINED"]
        for token in added
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(weights: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    content = np.memmap(weights, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, and only BF16 can be converted")
        first, last = entry["data_offsets"]
        halves = np.asarray(content[start + first : start + last]).view(np.uint16)
        yield name, halves.reshape(entry["shape"])


def _widened(halves: NDArray[np.uint16]) -> NDArray[np.float32]:
    """Converts bfloat16, which numpy lacks, to float32."""
    return (halves.astype(np.uint32) << 16).view(np.float32)
