"""Replace a tuned mass damper with a model of it that was learned on a noisy shake table.

It prints the campaign and the two runs, draws them in learned_tmd.png, and saves the model as learned_tmd.toml.
"""

import swaygraph as sg


def main():
    frame = sg.shear_building([15, 15], sg.Spring(250) + sg.Damper(1.25))
    frame.add("bob", sg.Mass(1))
    frame.add("tmd", sg.Duffing(k=39.48, k3=10, c=1.25), between=("floor2", "bob"))

    rig = sg.ShakeTable(frame["tmd"], mass=1, dt=0.01, noise=0.03)
    quake = sg.el_centro().scaled(20)
    duty = sg.Duty(frame.replace("tmd", sg.Spring(30) + sg.Damper(1)), "tmd", ground=quake)  # with a first guess
    space = sg.Space(sg.Sine, amplitude=(1, 20), hz=(0.1, 10), duration=20)
    campaign = sg.identify(rig, duty, space, tolerance=0.01, seed=0)

    # The campaign has judged its own doubt. A motion that played no part in it is an independent check.
    unseen = rig.run(sg.Multisine(30, start_hz=0.3, end_hz=3, duration=20, seed=1), noise=0)
    print(campaign, sg.validate(campaign.block, unseen), sep="\n\n", end="\n\n")

    twin = frame.replace("tmd", campaign.block)
    both = sg.compare(frame, twin, ground=quake)
    print(both)
    sg.plot(both).savefig("learned_tmd.png", dpi=110)
    twin.save("learned_tmd.toml")
    return both


if __name__ == "__main__":
    main()
