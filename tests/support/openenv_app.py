"""Environments written with the `openenv` package, and its own client. It runs in that package's interpreter.

python openenv_app.py serve PORT
python openenv_app.py play URL CALLS_JSON
"""

import json
import random
import sys


def serve(port):
    import uvicorn
    from fastapi import FastAPI
    from fastmcp import FastMCP
    from openenv.core.env_server import Action, Environment, MCPEnvironment, Observation, State, create_fastapi_app
    from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation

    class Guess(Action):
        """Try a number"""

        number: int

    class Hint(Observation):
        text: str

    class Guessing(Environment):
        state = State()

        def reset(self, seed=None, **_):
            self.secret = random.Random(seed).randint(1, 2)
            return Hint(text=f"Game {seed}. It is 1 or 2.")

        def step(self, action, **_):
            is_right = action.number == self.secret
            return Hint(text="right" if is_right else "wrong", reward=1.0 if is_right else -0.25, done=is_right)

    class Unseeded(Guessing):
        def reset(self):
            return Hint(text=f"Game {random.random()}.")

    class Adding(MCPEnvironment):
        state = State()

        def __init__(self):
            server = FastMCP("adding")

            @server.tool
            def add(first: int, second: int) -> int:
                """Add two numbers"""
                return first + second

            super().__init__(server)

        def reset(self, seed=None, **_):
            return Observation(metadata={"task": "Add 2 and 3."})

        def _step_impl(self, action, **_):
            return Observation()

    app = FastAPI()
    app.mount("/guessing", create_fastapi_app(Guessing, Guess, Hint))
    app.mount("/unseeded", create_fastapi_app(Unseeded, Guess, Hint))
    app.mount("/adding", create_fastapi_app(Adding, CallToolAction, CallToolObservation))
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


def play(url, calls):
    from openenv.core import GenericEnvClient
    from openenv.core.env_server.mcp_types import CallToolObservation, ListToolsObservation

    with GenericEnvClient(base_url=url).sync() as client:
        tools = ListToolsObservation(**client.step({"type": "list_tools"}).observation).tools
        first = client.reset(seed=3, scenario="sf-001", held_out=True)
        steps = [
            client.step({"type": "call_tool", "tool_name": name, "arguments": given})
            for name, given in json.loads(calls)
        ]
        played = {
            "tools": [tool.name for tool in tools],
            "texts": [first.observation["prompt"], *(CallToolObservation(**step.observation).result for step in steps)],
            "rewards": [step.reward for step in steps],
            "done": [step.done for step in steps],
            "verdict": steps[-1].metadata,
            "steps": client.state()["step_count"],
        }
    print(json.dumps(played))


if __name__ == "__main__":
    {"serve": serve, "play": play}[sys.argv[1]](*sys.argv[2:])
