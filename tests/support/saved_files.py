"""One small eval, in the forms that people save it in."""

import csv
import io
import json

PAIRS = [
    ("Agent number?", "007"),
    ("Empty, in SQL; say it", "null"),
    ("Café\u2028price?", "1.10"),
    ("Two\nlines", "NA"),
]


def table(header=("prompt", "answer"), pairs=PAIRS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *pairs])
    return text.getvalue()


def lines(prompt="prompt", answer="answer"):
    return "".join(json.dumps({prompt: p, answer: a}, ensure_ascii=False) + "\n" for p, a in PAIRS)


def pairs_of(items):
    return [(item.turns[0].content, *item.answers) for item in items]


FORMS = {
    "clean.jsonl": lines(),
    "windows.jsonl": "\ufeff" + lines().replace("\n", "\r\n\r\n"),
    "number.jsonl": lines().replace('"1.10"', "1.10"),
    "names.JSONL": lines("Question", "TARGET"),
    "list.json": json.dumps([{"input": p, "output": [a]} for p, a in PAIRS], indent=2),
    "chat.json": json.dumps(
        [{"messages": [{"role": "user", "content": p}, {"role": "assistant", "content": a}]} for p, a in PAIRS]
    ),
    "lines.json": lines(),
    "list.jsonl": "\n" + json.dumps([{"prompt": p, "answer": a} for p, a in PAIRS], indent=1),
    "blank-rows.jsonl": '{}\n{"prompt": "", "answer": null}\n' + lines(),
    "clean.csv": table(),
    "excel.csv": "\ufeffOur eval, 2026;\r\n;\r\n" + table((" Prompt ", "Reference"), delimiter=";") + ";\r\n\r\n",
    "tabs.tsv": table(delimiter="\t", lineterminator="\n"),
    "crlf-in-cell.csv": table(lineterminator="\n").replace("\n", "\r\n"),
}
