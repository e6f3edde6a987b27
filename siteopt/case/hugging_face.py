"""Fills a model's row from its Hugging Face `config.json`."""

from typing import Any

from siteopt.case.fields import raw_number, raw_rows
from siteopt.case.files import limits
from siteopt.case.files.content import locate, shown
from siteopt.case.files.document import Record, find_place
from siteopt.case.files.json_file import read_json
from siteopt.case.files.sheets import Shelf
from siteopt.findings import Findings, Place, refuse

# Each field, and the keys under which model families keep it.
_KEYS = {
    "layers": ("num_hidden_layers", "n_layer", "n_layers", "num_layers"),
    "hidden": ("hidden_size", "n_embd", "d_model"),
    "heads": ("num_attention_heads", "n_head", "n_heads"),
    "kv_heads": ("num_key_value_heads", "num_kv_heads", "kv_n_heads", "multi_query_group_num"),
    "head_dim": ("head_dim", "kv_channels"),
    "dense_ffn": ("intermediate_size_mlp", "intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"),
    "vocab": ("vocab_size", "padded_vocab_size"),
    "experts": ("n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts"),
    "active_experts": ("num_experts_per_tok", "experts_per_token", "moe_top_k", "moe_k"),
    "shared_experts": ("n_shared_experts", "num_shared_experts", "moe_num_shared_experts"),
    "expert_ffn": ("moe_intermediate_size", "intermediate_size", "ffn_hidden_size"),
    "mla_q_rank": ("q_lora_rank",),
    "mla_kv_rank": ("kv_lora_rank",),
    "mla_nope_dim": ("qk_nope_head_dim",),
    "mla_rope_dim": ("qk_rope_head_dim",),
    "mla_v_dim": ("v_head_dim",),
    "window_tokens": ("sliding_window", "attention_chunk_size"),
    "sparse_tokens": ("index_topk",),
}
# A config does not say whether its feed-forward blocks are gated: its model's code does.
_UNGATED = {"gpt2", "gpt_neox", "gpt_bigcode", "gptj", "opt", "bloom", "mpt", "falcon", "phi", "starcoder2", "nemotron"}
_TIED_UNLESS_SAID = {"gpt2", "gpt_bigcode", "opt", "bloom", "mpt", "falcon", "starcoder2", "cohere", "cohere2"}
_OTHER_LAYER_KINDS = (
    "mamba",
    "hybrid_override",
    "linear_attention",
    "linear_attn",
    "full_attention_interval",
    "state_size",
    "attn_type_list",
    "layers_block_type",
    "conv_L_cache",
)


def fill_from_configs(document: Record, shelf: Shelf, findings: Findings) -> None:
    for row in raw_rows(document, "models"):
        if isinstance(row.get("config"), str):
            named_at = find_place(document, ("models", str(row.get("name")), "config"))
            path = locate(row["config"], named_at)
            with findings.collect():
                config, place = read_json(path, limits.YAML_BYTES, named_at), Place(shown(path))
                shelf.paths.append(path)
                for field, value in _fields(config, row, place).items():
                    if field not in row:
                        row.put(field, value, place)


def _fields(config: Any, row: Record, place: Place) -> dict[str, Any]:
    flat = dict(config) if isinstance(config, dict) else {}
    for part in ("text_config", "llm_config", "attn_config", "ffn_config"):
        flat |= flat[part] if isinstance(flat.get(part), dict) else {}
    family = str(flat.get("model_type"))
    found = {field: value for field, keys in _KEYS.items() if (value := _first(flat, *keys))}
    found |= {field: int(given) for field in _KEYS if (given := raw_number(row.get(field)))}
    if missing := [field for field in ("layers", "hidden", "heads", "vocab") if field not in found]:
        raise refuse(
            place,
            f"this config gives no size for `{_KEYS[missing[0]][0]}`",
            f"If it is a transformer's, add `{missing[0]}` to the model's row under `models`.",
        )
    words = f"{list(flat)} {flat.get('layer_types')}"
    if flat.get("is_encoder_decoder") or any(kind in words for kind in _OTHER_LAYER_KINDS):
        message = "this model has encoder, state-space or linear-attention layers, which are not modelled"
        raise refuse(place, message, "Give the nearest shape field by field, with your measured rates in `per_gpu`.")
    found.setdefault("dense_ffn", (_first(flat, "expansion_ratio") or 4) * found["hidden"])
    if flat.get("multi_query") is True and not flat.get("new_decoder_architecture"):
        found["kv_heads"] = 1
    tied = flat.get("tie_word_embeddings", family in _TIED_UNLESS_SAID or family.startswith("gemma"))
    found |= {"gated_ffn": family not in _UNGATED, "tied_embeddings": bool(tied)}
    return {
        field: value
        for field, value in (found | _experts(flat, found, family) | _windows(flat, found, family)).items()
        if value != 0 or value is False
    }


def _first(config: dict[str, Any], *keys: str) -> int:
    values = (raw_number(config.get(key)) for key in keys)
    return next((int(value) for value in values if value and 0 < value < 1e9), 0)


def _experts(config: dict[str, Any], found: dict[str, int], family: str) -> dict[str, int]:
    if found.get("experts", 0) <= 1:
        return dict.fromkeys(("experts", "active_experts", "shared_experts", "expert_ffn"), 0)
    step = _first(config, "interleave_moe_layer_step", "decoder_sparse_step", "moe_layer_freq") or 1
    dense = config.get("mlp_only_layers")
    layers = (found["layers"] - _first(config, "first_k_dense_replace")) // step - (
        len(dense) if isinstance(dense, list) else 0
    )
    shared_width = _first(config, "shared_expert_intermediate_size", "shared_intermediate_size")
    shared = (
        found.get("shared_experts") or round(shared_width / found.get("expert_ffn", 1)) or family.startswith("llama4")
    )
    return {"moe_layers": layers, "shared_experts": int(shared)}


def _windows(config: dict[str, Any], found: dict[str, int], family: str) -> dict[str, int]:
    layers, kinds = found["layers"], config.get("layer_types")
    # Every so many layers see everything.
    period = _first(config, "sliding_window_pattern") or {"gemma2": 2, "gemma3_text": 6, "llama4_text": 4}.get(family)
    if "window_tokens" not in found or config.get("use_sliding_window") is False:
        windowed = 0
    elif isinstance(kinds, list):
        windowed = sum(kind != "full_attention" for kind in kinds)
    else:
        windowed = layers - layers // period if period else max(0, layers - _first(config, "max_window_layers"))
    return {"window_layers": windowed, "window_tokens": found["window_tokens"] if windowed else 0}
