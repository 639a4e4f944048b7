"""The worlds. Importing this registers `townhall/AntWorld-v0` and `townhall/HouseRobot-v0` with Gymnasium."""

import gymnasium

# Gymnasium's checker would warn that the reward is not a single number.
gymnasium.register("townhall/AntWorld-v0", "townhall.envs.registered:AntWorldEnv", disable_env_checker=True)
gymnasium.register("townhall/HouseRobot-v0", "townhall.envs.registered:HouseRobotEnv", disable_env_checker=True)
