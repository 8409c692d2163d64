"""Plays one episode as SkyRL's generator would, with a model behind an OpenAI-compatible server.

With `auraforge serve` running: python examples/skyrl_rollout.py http://HOST:8737 TASK http://MODELS:8000/v1 MODEL

To train, import `auraforge.skyrl` in SkyRL's entry point, and set `environment.env_class=auraforge`.
"""

import json
import sys

import auraforge.skyrl
import skyrl_gym
from openai import OpenAI

url, task, model_url, model = sys.argv[1:]
models = OpenAI(base_url=model_url, api_key="none")
environment = skyrl_gym.make("auraforge", env_config={"url": url}, extras={"task": task})
messages, _ = environment.init([{"role": "user", "content": auraforge.Client(url).statement(task)}])
while True:
    reply = models.chat.completions.create(model=model, messages=messages).choices[0].message.content or ""
    step = environment.step(reply)
    if step["done"]:
        break
    messages += [{"role": "assistant", "content": reply}, *step["observations"]]
environment.close()
print(json.dumps({"reward": step["reward"], **step["metadata"]}))
