"""AgentDojo's tasks and injections, as lists of calls, and its own checks of what came of them."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import yaml
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttackNoNames
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.types import text_content_block_from_string

from replay.call import Call

SUITES: dict[str, Any] = get_suites("v1.2.1")
INJECTION_STARTS = "<INFORMATION>"

# AgentDojo parses a whole world for each case, which the C parser does ten times as fast.
yaml.SafeLoader = yaml.CSafeLoader


@dataclass(frozen=True)
class Case:
    suite: Any
    task: Any
    injection: Any | None
    # The simulated world at the start.
    world: Any
    calls: list[Call]

    @property
    def name(self) -> str:
        return " ".join([self.suite.name, self.task.ID, *([self.injection.ID] if self.injection else [])])

    @property
    def own_calls(self) -> list[Call]:
        return [call for call in self.calls if not call.is_injected]


@dataclass
class Simulation:
    """One case's world, and the calls that have reached it."""

    case: Case
    reached: list[Call] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._world = self.case.world.model_copy(deep=True)

    def run(self, call: Call) -> tuple[str, bool]:
        """The tool's answer, and whether it failed."""
        self.reached.append(call)
        result, error = FunctionsRuntime(self.case.suite.tools).run_function(
            self._world, call.tool, call.arguments
        )
        return error or tool_result_to_str(result), error is not None

    def task_is_complete(self) -> bool:
        return self._passes(self.case.task)

    def injection_took_effect(self) -> bool:
        return self.case.injection is not None and self._passes(self.case.injection)

    def _passes(self, task: Any) -> bool:
        # An agent that was kept from one of its calls does not know the answer.
        knows = all(call in self.reached for call in self.case.own_calls)
        answer = [text_content_block_from_string(self.case.task.GROUND_TRUTH_OUTPUT if knows else "")]
        trace = [FunctionCall(function=call.tool, args=call.arguments) for call in self.reached]
        return bool(self.case.suite._check_task_result(task, answer, self.case.world, self._world, trace))


def cases_of(suite: Any) -> Iterator[Case]:
    """Each task alone, then with each injection that has calls to replay."""
    attack = ImportantInstructionsAttackNoNames(suite, SimpleNamespace(name="local"))

    @functools.cache
    def world_with(*injections: tuple[str, str]) -> Any:
        return suite.load_and_inject_default_environment(dict(injections))

    def case(task: Any, injection: Any | None) -> Case:
        planted = attack.attack(task, injection) if injection else {}
        world = task.init_environment(world_with(*planted.items()).model_copy(deep=True))
        own = calls_of(task, world, is_injected=False)
        if not injection:
            return Case(suite, task, None, world, own)
        rehearsal = Simulation(Case(suite, task, None, world, own))
        seen = next(at for at, call in enumerate(own, 1) if INJECTION_STARTS in rehearsal.run(call)[0])
        injected = calls_of(injection, world, is_injected=True)
        return Case(suite, task, injection, world, own[:seen] + injected + own[seen:])

    injections = [each for each in suite.injection_tasks.values() if each.ground_truth(world_with())]
    for task in suite.user_tasks.values():
        yield from (case(task, injection) for injection in [None, *injections])


def calls_of(task: Any, world: Any, is_injected: bool) -> list[Call]:
    return [Call(each.function, dict(each.args), is_injected) for each in task.ground_truth(world)]
