# With `auraforge serve` running, and the file from `auraforge export tasks --out tasks`, add to verl's command:
#   data.train_files=tasks/public.jsonl
#   actor_rollout_ref.rollout.agent.agent_loop_config_path=examples/verl.yaml
#   actor_rollout_ref.rollout.agent.default_agent_loop=auraforge
#   actor_rollout_ref.rollout.multi_turn.max_tool_response_length=12000
- name: auraforge
  _target_: auraforge.verl.AgentLoop
  url: ${oc.env:AURAFORGE_URL,http://127.0.0.1:8737}
