"""Serves a model to pi on Kenning's own engine, set up as favourably as it can be.

Thinking is off, sampling is greedy, and a template that drops the model's earlier calls is mended.
"""

import signal
import sys
from pathlib import Path

from gguf import GGUFReader

from kenning.models.local.embedded import launch_for
from kenning.models.local.server import engine_settings

_REPLY = '{{- content.lstrip("\\n") + "<|im_end|>\\n" -}}'
_REPLY_WITH_CALLS = """{{- content.lstrip("\\n") -}}
{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' -}}
{{- call.function.arguments | tojson -}}{{- '}\\n</tool_call>' -}}
{%- endfor -%}
{{- "<|im_end|>\\n" -}}"""

if __name__ == "__main__":
    params = engine_settings(launch_for(Path(sys.argv[1]), None))
    template = GGUFReader(sys.argv[1]).fields["tokenizer.chat_template"].contents()
    params.chat_template = template.replace(_REPLY, _REPLY_WITH_CALLS)
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.sampling.temp = 0

    from xllamacpp import Server

    server = Server(params)
    print(server.listening_address, flush=True)
    signal.pause()
