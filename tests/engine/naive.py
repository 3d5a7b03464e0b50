"""The model in plain loops, written from its equations and sharing nothing with the engine."""

from math import cos, log, pi, sin

KINDS = "BLDSH"


def delayed(series, k, delay, before_start):
    """`series` as it was `delay` minutes before step `k`. Minute 0 has no step, so it enters with step 1."""

    def whole(minutes):
        value = series[k - minutes] if k >= minutes else before_start
        return value + series[0] if k == 1 and minutes == 0 else value

    late = delay % 1
    return (1 - late) * whole(int(delay)) + late * whole(int(delay) + 1)


def simulate(p, u2ss, start_glucose, inputs, hours):
    """`inputs` maps each channel's name to its values in model units."""
    insulin = [bolus + basal for bolus, basal in zip(inputs["bolus"], inputs["basal"], strict=True)]
    gut = {kind: [0.0, 0.0, 0.0] for kind in KINDS}
    isc1, isc2, ipb = u2ss / p["kd"], u2ss / p["ka2"], u2ss / p["ke"]
    ip, x, g, output = ipb, 0.0, start_glucose, [start_glucose]
    y = z = 0.0
    for k in range(1, len(hours)):
        ra = delayed(inputs["forcing_ra"], k, 0, 0)
        for kind, q in gut.items():
            meal, beta = inputs[f"meal_{kind}"], p.get(f"beta_{kind}", 0)
            eaten = (1 - p["late"]) * delayed(meal, k, beta, 0)
            eaten += p["late"] * delayed(meal, k, min(beta + p["tlate"], 240), 0)
            q[0] = (q[0] + eaten) / (1 + p["kempt"])
            q[1] = (q[1] + p["kempt"] * q[0]) / (1 + p["kempt"])
            q[2] = (q[2] + p["kempt"] * q[1]) / (1 + p[f"kabs_{kind}"])
            ra += p["f"] * p[f"kabs_{kind}"] * q[2]
        isc1 = (isc1 + delayed(insulin, k, p["tau"], u2ss)) / (1 + p["kd"])
        isc2 = (isc2 + p["kd"] * isc1) / (1 + p["ka2"])
        ip = (ip + p["ka2"] * isc2 + delayed(inputs["forcing_ip"], k, 0, 0)) / (1 + p["ke"])
        si = p["SI_B" if 4 <= hours[k] < 11 else "SI_L" if 11 <= hours[k] < 17 else "SI_D"]
        x = (x + p["p2"] * si / p["VI"] * (ip - ipb)) / (1 + p["p2"])
        y = (y + p["ki"] * (ip - ipb)) / (1 + p["ki"])
        z = (z + p["ki"] * y) / (1 + p["ki"])
        liver = -p["slow"] * 140 * si / p["VI"] * z
        if ipb:
            liver += p["lack"] * max(1 - (ip + ipb + y) / ipb, 0)
        for turns in (1, 2):
            angle = 2 * pi * turns * (hours[k] + 0.5) / 24
            liver += p[f"rhythm_cos{turns}"] * cos(angle) + p[f"rhythm_sin{turns}"] * sin(angle)
        risk = 1
        if g < p["Gb"] or g < 60:
            risk += 10 * p["r1"] * (log(max(g, 60)) ** p["r2"] - log(p["Gb"]) ** p["r2"]) ** 2
        g = (g + p["SG"] * p["Gb"] + liver + ra / p["VG"]) / (1 + p["SG"] + risk * (1 - p["slow"]) * x)
        g = min(max(g, 1), 1000)
        output.append((p["alpha"] * output[-1] + g) / (1 + p["alpha"]))
    return output
