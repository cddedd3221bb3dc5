"""Three synthetic weeks of a shop's support agent, in English and Chinese. Every person and order is made up."""

from skillmine.sample.weeks import sample_records, write_sample

__all__ = ["sample_records", "write_sample"]
