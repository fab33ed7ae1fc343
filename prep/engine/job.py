"""The settings of every step of a build. Tasks get these, and never the whole `Config`."""

import dataclasses
from typing import Any

from prep import storage
from prep.config import Config
from prep.config.settings import record_format_of, settings_for
from prep.curation.settings import CurationSettings, Findings
from prep.engine.spill import SpillSettings
from prep.records.formats import RecordFormat
from prep.sources.reading import ReadSettings
from prep.transforms.assign import AssignSettings
from prep.transforms.mask_settings import MaskSettings
from prep.transforms.normalise import NormaliseSettings
from prep.transforms.packing import PackSettings


@dataclasses.dataclass(frozen=True)
class Job:
    """It is pickled with every task.

    Attributes:
      work: The scratch folder.
      random_seed: Fixes the vocabulary's sample and the masks.
      record_format: What is written.
      file_format: What holds it.
      shard_size: In bytes.
      reports_groups: Whether the manifest gets each group's tokens.
      read, normalise, assign, pack, spill, mask, curation: The steps' own settings.
      findings: What the passes of curation have found so far.
    """

    work: str
    random_seed: int
    record_format: RecordFormat
    file_format: str
    shard_size: int
    reports_groups: bool
    read: ReadSettings
    normalise: NormaliseSettings
    assign: AssignSettings
    pack: PackSettings
    spill: SpillSettings
    mask: MaskSettings
    curation: CurationSettings
    findings: Findings = Findings()

    def knowing(self, **findings: Any) -> "Job":
        return dataclasses.replace(self, findings=dataclasses.replace(self.findings, **findings))

    @property
    def made_from(self) -> list[Any]:
        """What of it follows from other tasks, and not from the inputs and settings alone."""
        return [self.assign.group_weights, self.findings.checksums]


def job_for(
    config: Config, work: str, curation: CurationSettings, reports_groups: bool = False
) -> Job:
    """A job in which no group has a weight yet."""
    record_format = record_format_of(config)
    spool_folder = None if storage.is_remote(work) else work
    return Job(
        work=work,
        random_seed=config.random_seed,
        record_format=record_format,
        file_format=config.file_format,
        shard_size=int(config.shard_size),
        reports_groups=reports_groups,
        read=settings_for(ReadSettings, config, spool_folder=spool_folder),
        normalise=settings_for(NormaliseSettings, config),
        assign=settings_for(AssignSettings, config, group_weights={}),
        pack=settings_for(PackSettings, config),
        spill=settings_for(
            SpillSettings,
            config,
            copies=record_format.copies(config.dupe_factor),
            markers=record_format.markers,
        ),
        mask=settings_for(MaskSettings, config),
        curation=curation,
    )
