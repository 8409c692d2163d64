"""Fine-tunes a model on `auraforge export sft`. Every option of TRL's SFTConfig is taken too."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .data import TEMPLATE_HINT, Unfit, encode, read

# The AuraForge paper's recipe.
RECIPE = {"max_length": 32768, "learning_rate": 1e-5, "num_train_epochs": 3, "per_device_train_batch_size": 1}


@dataclass
class Options:
    data: str = field(metadata={"help": "A file from `auraforge export sft`"})
    model: str = field(default="Qwen/Qwen3.5-4B", metadata={"help": "A name on the Hugging Face hub, or a folder"})
    global_batch: int = field(default=64, metadata={"help": "Conversations in a step, over all processes"})
    chat_template: str = field(default="", metadata={"help": "A Jinja file, or the name of one of TRL's templates"})
    check_only: bool = field(default=False, metadata={"help": "Check the data and the mask, and load no model"})


def accumulation(global_batch: int, per_device: int) -> int:
    at_once = per_device * int(os.environ.get("WORLD_SIZE", "1"))
    if global_batch < 1 or global_batch % at_once:
        cause = f"a global batch of {global_batch} cannot be made of the {at_once} conversations that run at once"
        raise Unfit(cause, "change --global_batch or --per_device_train_batch_size")
    return global_batch // at_once


def training_template(tokenizer: Any, chosen: str) -> str:
    import trl
    from trl.chat_template_utils import get_training_chat_template

    if chosen:
        places = [Path(chosen), Path(trl.__file__).parent / "chat_templates" / f"{chosen}.jinja"]
        found = next((place for place in places if place.is_file()), None)
        if found is None:
            raise Unfit(f"there is no chat template {chosen}", TEMPLATE_HINT)
        tokenizer.chat_template = found.read_text(encoding="utf-8-sig")
    try:
        return str(get_training_chat_template(tokenizer, require_prefix_preservation=False) or tokenizer.chat_template)
    except ValueError:
        # TRL has no marked form of it. The check of the mask then says what is wrong.
        return str(tokenizer.chat_template)


def main() -> None:
    try:
        from datasets import Dataset
        from transformers import AutoTokenizer
        from trl import SFTConfig, SFTTrainer, TrlParser
    except ImportError as error:
        raise Unfit(f"training needs {error.name}", "install auraforge[train]") from None

    parser = TrlParser((Options, SFTConfig), description=__doc__)
    parser.set_defaults(**RECIPE, output_dir="trained", logging_steps=1, report_to="none")
    try:
        options, config = parser.parse_args_and_config()
    except ValueError as error:
        raise Unfit(str(error), "--help lists the options; with no GPU, pass --use_cpu --bf16 false") from None
    if config.gradient_accumulation_steps != 1:
        raise Unfit("--gradient_accumulation_steps follows from the global batch", "pass --global_batch instead")
    config.gradient_accumulation_steps = accumulation(options.global_batch, config.per_device_train_batch_size)
    rows = read(Path(options.data))
    try:
        tokenizer = AutoTokenizer.from_pretrained(options.model)
    except OSError as error:
        raise Unfit(f"cannot load {options.model}: {error}", "name another model or a folder with --model") from None
    tokenizer.chat_template = training_template(tokenizer, options.chat_template)
    encoded = [encode(tokenizer, row) for row in rows]
    # Cutting one short would teach an attempt that never submits.
    fitting = [row for row in encoded if config.max_length is None or len(row["input_ids"]) <= config.max_length]
    if not fitting:
        shortest = min(len(row["input_ids"]) for row in encoded)
        raise Unfit(f"the shortest conversation has {shortest} tokens", "raise --max_length")
    labels = [label for row in fitting for label in row["labels"]]
    trained = sum(label != -100 for label in labels)
    print(
        f"{len(fitting)} of {len(rows)} conversations fit; the loss is on {trained} of their {len(labels)} tokens",
        file=sys.stderr,
    )
    if options.check_only:
        return
    trainer = SFTTrainer(options.model, config, train_dataset=Dataset.from_list(fitting), processing_class=tokenizer)
    trainer.train(resume_from_checkpoint=config.resume_from_checkpoint)
    trainer.save_model()
    trainer.save_state()


if __name__ == "__main__":
    try:
        main()
    except Unfit as unfit:
        print(unfit, file=sys.stderr)
        sys.exit(2)
