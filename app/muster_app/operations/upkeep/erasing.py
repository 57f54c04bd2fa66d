"""Erasing a person, deleting samples, and listing what is out of Muster's reach."""

from dataclasses import dataclass
from datetime import date

from muster_app.operations import access
from muster_drivers.equipment import Equipment
from muster_station.runner import device_erasure
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.records import retention, tombstones
from muster_station.store.study import Study

left_to_do = out_of_reach.lines
left_on_devices = tombstones.left_on_devices
note_erased_on_device = tombstones.note_erased_on_device


@dataclass(frozen=True)
class ErasureRequest:
    """An empty request only tries again what is left over from earlier ones."""

    subject: str = ""
    samples_only: bool = False
    today: date | None = None
    """Given by a person, to delete everyone's samples because the plan's date has passed."""

    def describe(self, study: Study) -> str:
        """What would be deleted, for the user to confirm. It refuses what cannot be done."""
        access.require(study, "erase")
        if self.today:
            retention.check_past(study, self.today)
            return "This deletes every sample. Results and references stay."
        return erasure.describe(study, self.subject, samples_only=self.samples_only)

    def carry_out(self, study: Study, equipment: Equipment | None = None) -> list[str]:
        """With `equipment` it also clears the devices, and warns of each that it cannot reach."""
        if self.today or self.subject:
            access.require(study, "erase")
        if self.today:
            erasure.end_retention(study, self.today)
        elif self.samples_only:
            erasure.withdraw_samples(study, self.subject)
        elif self.subject:
            erasure.erase(study, self.subject)
        faults = device_erasure.clear_devices(study, equipment) if equipment else {}
        return [f"{system} could not be reached: {fault}" for system, fault in faults.items()]
