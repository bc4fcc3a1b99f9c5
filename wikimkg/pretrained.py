"""Pretrained text encoders, from the Hugging Face Hub or a folder."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging as transformers_logging

from wikimkg.errors import WikimkgError

# BERT-mini has only .bin weights, for which transformers would ask the Hub to start a conversion.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
transformers_logging.set_verbosity_error()
transformers_logging.disable_progress_bar()


def load_encoder(name: str | Path, option: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    """Load a tokenizer and an fp32 encoder. `option` is the command-line option that names another.

    A downloaded model is used as it is. Asking the Hub first would cost minutes offline, and could change a rebuild.
    """
    with suppress(WikimkgError):
        return _load(name, option, local_files_only=True)
    return _load(name, option, local_files_only=False)


def _load(name: str | Path, option: str, local_files_only: bool) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    def refusal(cause: str) -> WikimkgError:
        return WikimkgError(
            f"Cannot load the encoder {name}: {cause.rstrip('.')}. Check the name and the connection, or give {option} "
            "a local folder or another model, such as sentence-transformers/all-MiniLM-L6-v2."
        )

    if (Path(name).is_absolute() or str(name).startswith(".")) and not Path(name).is_dir():
        raise refusal("there is no such folder")
    try:
        model, report = AutoModel.from_pretrained(
            name,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
            local_files_only=local_files_only,
        )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, local_files_only=local_files_only)
    except Exception as error:  # transformers, tokenizers, safetensors and the Hub share no base class
        raise refusal(str(error).strip().partition("\n")[0] or type(error).__name__) from error

    # transformers only warns about these two, and the states would be noise.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))):
        raise refusal(f"its weights lack {missing[0]} and {len(missing) - 1} more")
    if not model.config.vocab_size / 2 < len(tokenizer) <= model.config.vocab_size:
        raise refusal(f"its vocabulary has {len(tokenizer)} tokens, but the model expects {model.config.vocab_size}")
    return tokenizer, encoder_of(model).eval()


def encoder_of(model: PreTrainedModel) -> PreTrainedModel:
    encoder: PreTrainedModel = model.get_encoder() if model.config.is_encoder_decoder else model
    return encoder


def check_length(encoder: PreTrainedModel, tokens: int, option: str) -> None:
    if tokens > (limit := getattr(encoder.config, "max_position_embeddings", tokens)):
        raise WikimkgError(f"{option} is {tokens}, but the encoder reads at most {limit} tokens. Lower it.")


def encoder_checksum(tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel) -> str:
    """Of what the encoder computes with, whatever its name. The pooler may be random, and plays no part."""
    digest = hashlib.sha256(repr((sorted(tokenizer.get_vocab().items()), tokenizer("Café Noir")["input_ids"])).encode())
    for name, weight in model.state_dict().items():
        if not name.startswith("pooler."):
            digest.update(weight.cpu().contiguous().numpy().data)
    return digest.hexdigest()
