"""A Gymnasium environment: an actuator protects a three-storey building from an earthquake of random strength."""

import gymnasium
import numpy as np

import swaygraph as sg

DT = 0.01  # s between decisions
LIMIT = 3000.0  # N


def building():
    stiffness = 1e6 * np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 1]])
    frame = sg.Structure(1000 * np.eye(3), sg.Rayleigh(0.02), stiffness, names=["first", "second", "roof"], influence=1)
    model = sg.Model().add("frame", frame)
    return model.add("actuator", sg.Actuator(lag=0.005, limit=LIMIT), between=("ground", "frame.first"))


class ShakenBuilding(gymnasium.Env):
    """The agent sees each floor's x and then each floor's v, and commands the actuator as a share of its limit.

    The reward is minus the sum of the squared drifts in cm, times `DT`. An episode lasts for `duration` seconds.
    """

    def __init__(self, duration=10.0):
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (1,))
        self.observation_space = gymnasium.spaces.Box(-10.0, 10.0, (6,), np.float64)
        self.simulator = sg.Simulator(
            building(), DT, inputs=["actuator.command", "ground.a"], outputs=["frame.x", "frame.v"]
        )
        self.at_rest = self.simulator.state
        self.record = sg.el_centro()(np.arange(0, duration, DT))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.simulator.state, self.steps = self.at_rest, 0
        self.scale = self.np_random.uniform(0.5, 1.5)
        return np.zeros(6), {"scale": self.scale}

    def step(self, action):
        observation = self.simulator.step([LIMIT * float(action[0]), self.scale * self.record[self.steps]])
        self.steps += 1
        drifts = 100 * np.diff(observation[:3], prepend=0)
        return observation, -DT * float(drifts @ drifts), False, self.steps == len(self.record), {}


def no_control(observation):
    return np.zeros(1)


def velocity_feedback(observation):
    """Pull against the first floor's velocity, as a damper would."""
    return np.clip(10 * observation[3:4], -1, 1)


def episode(environment, policy, seed):
    """The observation after each step, and the sum of the rewards."""
    observation, _ = environment.reset(seed=seed)
    observations, total, over = [], 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = environment.step(policy(observation))
        observations.append(observation)
        total, over = total + reward, terminated or truncated
    return np.array(observations), total


def main():
    environment = ShakenBuilding()
    episodes = {policy.__name__: episode(environment, policy, seed=0) for policy in (no_control, velocity_feedback)}
    for name, (observations, total) in episodes.items():
        print(f"{name:17}  return {total:6.2f}, roof {1e3 * np.abs(observations[:, 2]).max():5.1f} mm")
    return episodes


if __name__ == "__main__":
    main()
