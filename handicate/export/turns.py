"""The text that a chat template puts around each turn, written again for Ollama and for llama.cpp.

Both then prompt the model as training did: with the run's system prompt, one date, and reasoning switched off.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

from handicate.errors import InputError
from handicate.models.templates import ChatTemplate

_PROBE = "HANDICATE-PROBE"


@dataclass(frozen=True)
class TurnFormat:
    """What stands between the messages of a conversation."""

    opening: str
    """Before the first question, if the client sends no system message."""
    before_system: str
    after_system: str
    """Up to the first question."""
    after_user: str
    before_answer: str
    """Before the answer that the model is to write."""
    before_earlier_answer: str
    after_answer: str
    before_user: str

    @classmethod
    def of(cls, template: ChatTemplate, system_prompt: str | None) -> "TurnFormat":
        def around(*roles: str, prompt: bool = True, system: str | None = None) -> list[str]:
            first = [{"role": "system", "content": system}] if system else []
            messages = [*first, *({"role": role, "content": _PROBE} for role in roles)]
            parts = template.render(messages, prompt=prompt).split(_PROBE)
            if len(parts) != len(roles) + 1:
                raise InputError("The model's chat template cannot be written for Ollama. Use --format merged.")
            return parts

        before_system, after_system, asking = around("system", "user")
        _, to_earlier_answer, to_next_question, _ = around("user", "assistant", "user")
        after_user = _shared_start([around("user", prompt=False)[-1], asking, to_earlier_answer])
        after_answer = _shared_start([around("user", "assistant", prompt=False)[-1], to_next_question])
        return cls(
            opening=around("user", system=system_prompt)[0],
            before_system=before_system,
            after_system=after_system,
            after_user=after_user,
            before_answer=asking.removeprefix(after_user),
            before_earlier_answer=to_earlier_answer.removeprefix(after_user),
            after_answer=after_answer,
            before_user=to_next_question.removeprefix(after_answer),
        )

    def jinja(self, with_tools: str) -> str:
        """A chat template for llama.cpp. A request that has tools gets `with_tools`, the model's own."""
        say = _jinja_text
        parts = [
            f"{{% if tools %}}{with_tools}{{% else %}}",
            "{% set has_system = messages[0]['role'] == 'system' %}",
            f"{{% if has_system %}}{say(self.before_system)}{{{{ messages[0]['content'] }}}}{say(self.after_system)}",
            f"{{% else %}}{say(self.opening)}{{% endif %}}",
            "{% for message in (messages[1:] if has_system else messages) %}",
            "{% if message['role'] == 'assistant' %}",
            f"{say(self.before_earlier_answer)}{{{{ message['content'] }}}}{say(self.after_answer)}",
            f"{{% else %}}{{% if not loop.first %}}{say(self.before_user)}{{% endif %}}",
            f"{{{{ message['content'] }}}}{say(self.after_user)}",
            "{% endif %}{% endfor %}",
            f"{{% if add_generation_prompt %}}{say(self.before_answer)}{{% endif %}}{{% endif %}}",
        ]
        return "".join(parts)

    def modelfile(self, weights: str, system_prompt: str | None, stops: Sequence[str], added_bos: str) -> str:
        """Ollama's recipe. `added_bos` is the token that it puts before a prompt by itself, if any."""
        say = _go_text
        template = [
            f"{{{{ if .System }}}}{say(self.before_system.removeprefix(added_bos))}",
            f"{{{{ .System }}}}{say(self.after_system)}",
            f"{{{{ else }}}}{say(self.opening.removeprefix(added_bos))}{{{{ end }}}}",
            "{{ $begun := false }}{{ range .Messages }}",
            f'{{{{ if eq .Role "assistant" }}}}{say(self.before_earlier_answer)}{{{{ .Content }}}}',
            say(self.after_answer),
            f'{{{{ else if ne .Role "system" }}}}{{{{ if $begun }}}}{say(self.before_user)}{{{{ end }}}}',
            f"{{{{ $begun = true }}}}{{{{ .Content }}}}{say(self.after_user)}",
            f"{{{{ end }}}}{{{{ end }}}}{say(self.before_answer)}",
        ]
        lines = [f"FROM ./{weights}", f'TEMPLATE """{"".join(template)}"""']
        if system_prompt and '"' not in system_prompt:  # a Modelfile has no escapes. The template has the prompt too
            lines.append(f'SYSTEM """{system_prompt}"""')
        lines += [f'PARAMETER stop "{stop}"' for stop in stops if stop.isprintable() and '"' not in stop]
        lines += ["PARAMETER temperature 0", "PARAMETER repeat_penalty 1"]
        return "\n".join(lines) + "\n"


def _shared_start(texts: list[str]) -> str:
    return commonprefix(texts)  # noqa: RUF071 - text, not paths


def _jinja_text(text: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r")):
        text = text.replace(plain, escaped)
    return f'{{{{ "{text}" }}}}'


def _go_text(text: str) -> str:
    """The text as it is, or as a Go string if a template or a Modelfile would act on a part of it."""
    if not re.search(r'[{"\r]', text):
        return text
    body = "\\x22".join(json.dumps(part, ensure_ascii=False)[1:-1] for part in text.split('"'))
    return f'{{{{ "{body}" }}}}'
