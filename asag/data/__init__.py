"""Files in, one Arrow table of answers out."""

from asag.data.describe import describe_reading
from asag.data.read import Reading, as_answers, read_answers, read_source
from asag.data.settings import DataSettings

__all__ = ["DataSettings", "Reading", "as_answers", "describe_reading", "read_answers", "read_source"]
