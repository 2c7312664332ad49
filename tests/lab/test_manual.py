"""The manual's example of a lab test."""

from tests.lab.machines import own_machines
from tests.lab.project import Project
from tests.manual import snippets


def test_the_manuals_lab_test_passes(lab):
    names = {"own_machines": own_machines, "Project": Project}
    exec(snippets("python")["testing-0"], names)
    names["test_a_second_deploy_plans_nothing"](lab)
