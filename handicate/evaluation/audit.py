"""What an audit found out about a judge."""

from handicate.records import Record


class Audit(Record):
    passed: bool
