"""Deleting erased people's references from the devices that store their own."""

from contextlib import closing

from muster_station.errors import MusterError
from muster_station.runner.equipment import EquipmentPort
from muster_station.store.records import tombstones
from muster_station.store.study import Study


def clear_devices(study: Study, equipment: EquipmentPort) -> dict[str, str]:
    """Tell this station's devices to forget, between visits. Gives the faults, by system.

    What is on a keyed device, or at another station, stays listed until a person confirms it. A
    post's device may be on another computer, so it is left to its next turn.
    """
    systems = {n: s for version in study.plans.all() for n, s in version.plan.systems.items()}
    faults = {}
    for name, system in systems.items():
        is_here = system.matcher is None and study.plan.post_of(name) is None
        left = tombstones.left_on(study, name) if is_here else []
        try:
            if left and (rig := equipment.rig(name, system)):
                with closing(rig):
                    rig.open()
                    for held in left:
                        rig.forget(held.handle)
                        tombstones.note_erased_on_device(study, held)
        except MusterError as fault:
            faults[name] = str(fault)
    return faults
