"""Supervised fine-tuning on `auraforge export sft`, with TRL. Run it as `python -m auraforge.train`."""
