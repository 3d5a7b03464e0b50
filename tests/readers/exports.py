"""Invented days, written out as each portal would, for the tests and the reading benchmark."""

import csv
import io
import json
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from openpyxl import Workbook

# Written into every export, and expected in no twin.
NAME, BIRTH_DATE, SERIAL, FREE_TEXT = "Zebedee", "1961-07-23", "SN4815162342", "argued with landlord"
STEP = timedelta(minutes=5)


@dataclass(frozen=True)
class Slot:
    """Five minutes."""

    time: datetime
    glucose_mg_dl: int
    basal_units: float
    bolus_units: float
    carbs_g: int

    def clock(self, layout="%Y-%m-%dT%H:%M:%S"):
        return self.time.strftime(layout)

    @property
    def utc(self):
        return self.time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")

    @property
    def basal_rate(self):
        return round(self.basal_units * 12, 3)


def live(first_day="2025-02-14", days=2, zone="Europe/Berlin", seed=0):
    """A closed-loop user's days, with three meals and a new basal dose every five minutes."""
    rng, place = np.random.default_rng(seed), ZoneInfo(zone)
    midnight = datetime.fromisoformat(first_day).replace(tzinfo=place)
    start, end = midnight.astimezone(UTC), (midnight + timedelta(days=days)).astimezone(UTC)
    steps = np.arange((end - start) // STEP)
    glucose = (150 + 60 * np.sin(steps / 17) + 25 * np.sin(steps / 71) + rng.normal(0, 1, len(steps))).astype(int)
    basal = rng.integers(1, 6, len(steps)) * 0.025
    slots = []
    for step in steps.tolist():
        time = (start + step * STEP).astimezone(place)
        grams = int(rng.integers(30, 80)) if time.hour in (7, 12, 19) and time.minute == 30 else 0
        slots.append(Slot(time, int(glucose[step]), round(float(basal[step]), 3), grams / 10, grams))
    return slots


def csv_bytes(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def json_bytes(records):
    return json.dumps(records).encode()


def xlsx_bytes(sheets):
    workbook, content = Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def zip_bytes(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def opened(files):
    """Name → bytes, as uploads."""
    uploads = [io.BytesIO(data.encode() if isinstance(data, str) else data) for data in files.values()]
    for upload, name in zip(uploads, files, strict=True):
        upload.name = name
    return uploads


CARELINK_COLUMNS = {
    "new_time": "New Device Time",
    "rate": "Basal Rate (U/h)",
    "temp": "Temp Basal Amount",
    "temp_type": "Temp Basal Type",
    "temp_length": "Temp Basal Duration (h:mm:ss)",
    "bolus_type": "Bolus Type",
    "selected": "Bolus Volume Selected (U)",
    "delivered": "Bolus Volume Delivered (U)",
    "length": "Bolus Duration (h:mm:ss)",
    "suspend": "Suspend",
    "carbs": "BWZ Carb Input (grams)",
    "status": "BWZ Status",
    "glucose": "Sensor Glucose (mg/dL)",
    "marker": "Event Marker",
    "number": "Bolus Number",
    "source": "Bolus Source",
}


def carelink_file(sections):
    """Section title → [(clock time, {column: value})], oldest first."""
    unused = [f"Other {number}" for number in range(32)]
    rows = [["Last Name", "First Name", "Patient ID"], [NAME, NAME, BIRTH_DATE], []]
    for title, records in sections.items():
        rows += [["-------", "MiniMed", title, SERIAL], ["Index", "Date", "Time", *CARELINK_COLUMNS.values(), *unused]]
        for index, (time, cells) in enumerate(reversed(records)):
            values = [str(cells.get(column, "")).replace(".", ",") for column in CARELINK_COLUMNS]
            rows.append([index, *time.replace("-", "/").split("T"), *values, *[""] * len(unused)])
        rows.append([])
    return csv_bytes(rows, ";")


def carelink(slots):
    pump = []
    for slot in slots:
        if slot.clock("%H%M") == "0000":
            pump.append((slot.clock(), {"rate": 0.9}))
        pump.append((slot.clock(), {"delivered": slot.basal_units, "source": "CLOSED_LOOP_AUTO_BASAL"}))
        if slot.carbs_g:
            bolus = {"bolus_type": "Normal", "selected": slot.bolus_units, "number": slot.time.hour}
            pump += [(slot.clock(), {"carbs": slot.carbs_g, "marker": FREE_TEXT}), (slot.clock(), bolus)]
            pump.append((slot.clock("%Y-%m-%dT%H:33:10"), bolus | {"delivered": slot.bolus_units}))
    sensor = [(slot.clock(), {"glucose": slot.glucose_mg_dl}) for slot in slots]
    return {f"{NAME}.csv": carelink_file({"Pump": pump, "Sensor": sensor})}


def clarity(slots):
    header = (
        "Index,Timestamp (YYYY-MM-DDThh:mm:ss),Event Type,Event Subtype,Patient Info,Device Info,Source Device ID,"
        "Glucose Value (mg/dL),Insulin Value (u),Carb Value (grams),Duration (hh:mm:ss),Rate,Transmitter Time,ID"
    )
    rows = []
    for slot in slots:
        seconds = int(slot.time.timestamp()) % 10**7
        rows.append([slot.clock(), "EGV", "", "", "", "G6", slot.glucose_mg_dl, "", "", "", "", seconds, SERIAL])
        if slot.carbs_g:
            rows.append([slot.clock(), "Insulin", "Fast-Acting", "", "", "G6", "", slot.bolus_units, *[""] * 5])
            rows.append([slot.clock(), "Carbs", "", "", "", "G6", "", "", slot.carbs_g, *[""] * 4])
    opening = [["", "LastName", "", NAME], ["", "DateOfBirth", "", BIRTH_DATE], ["", "Alert", "Low", "", "", "", 70]]
    rows = [[index, *row] for index, row in enumerate(opening + sorted(rows, key=lambda row: row[0]))]
    return {f"{NAME}.csv": csv_bytes([header.split(","), *rows])}


def libreview(slots, layout="%m-%d-%Y %I:%M %p"):
    header = (
        "Gerät,Seriennummer,Gerätezeitstempel,Aufzeichnungstyp,Glukosewert-Verlauf mg/dL,Glukose-Scan mg/dL,A,"
        "Insulin,B,Kohlenhydrate,Portionen,C,Depotinsulin,Notizen,Teststreifen mg/dL,Keton mmol/L,D,E,F"
    )

    def row(slot, record_type, column, value):
        cells = ["Libre", SERIAL, slot.clock(layout), record_type, *[""] * 15]
        cells[column] = str(value).replace(".", ",")
        return cells

    meals = [slot for slot in slots if slot.carbs_g]
    rows = [row(slot, 0, 4, slot.glucose_mg_dl) for slot in slots]
    for record_type, column, value in ((1, 5, 333), (4, 7, "bolus_units"), (5, 9, "carbs_g"), (6, 13, FREE_TEXT)):
        rows += [row(slot, record_type, column, getattr(slot, str(value), value)) for slot in meals]
    return {f"{NAME}.csv": csv_bytes([["Glukose-Werte", "Erstellt von", NAME], header.split(","), *rows])}


def glooko_files(slots):
    def table(header, rows):
        title = [f"Name:{NAME}", "Date Range:2025-01-01 - 2025-12-31"]
        dated = [[slot.clock("%d/%m/%Y %H:%M"), *cells, SERIAL] for slot, *cells in reversed(rows)]
        return csv_bytes([title, ["Timestamp", *header.split(","), "Serial Number"], *dated])

    files = {}
    for part, first in enumerate(range(0, len(slots), 20_000), 1):
        rows = [(slot, slot.glucose_mg_dl) for slot in slots[first : first + 20_000]]
        files[f"cgm_data_{part}.csv"] = table("CGM Glucose Value (mg/dl)", rows)
    files["bolus_data_1.csv"] = table(
        "Insulin Type,BG Input,Carbs Input (g),Carbs Ratio,Insulin Delivered (U),Initial Delivery,Extended Delivery",
        [(slot, "Normal", 0, slot.carbs_g, 10, slot.bolus_units, "", "") for slot in slots if slot.carbs_g],
    )
    files["basal_data_1.csv"] = table(
        "Insulin Type,Duration (minutes),Percentage (%),Rate,Insulin Delivered (U)",
        [(slot, "Scheduled", 5, "", slot.basal_rate, "") for slot in slots],
    )
    return files


def glooko(slots):
    return {f"{NAME}.zip": zip_bytes(glooko_files(slots))}


TANDEM_BOLUS_HEADER = (
    "Type,Bolus Type,Serial Number,Completion Date Time,Insulin Delivered,Bolex Start Date Time,"
    "Bolex Completion Date Time,Bolex Insulin Delivered,Standard Percent,Carb Size"
)


def tandem(slots):
    device = ["\u200eTandem Mobi™", SERIAL]
    glucose = [[*device, "EGV", slot.clock(), slot.glucose_mg_dl] for slot in slots]
    basal = [[*device, slot.clock(), slot.basal_units] for slot in slots]
    boluses = [
        ["Bolus", "Food", SERIAL, slot.clock(), slot.bolus_units, "", "", "", 100, slot.carbs_g]
        for slot in slots
        if slot.carbs_g
    ]
    first = ["Device Type", "Serial Number"]
    return {
        "a.csv": csv_bytes([[*first, "Description", "Event Date Time", "Readings (mg/dL)"], *glucose]),
        "b.csv": csv_bytes([[*first, "Event Date Time", "Commanded Basal Dose (units of insulin)"], *basal]),
        "c.csv": csv_bytes([TANDEM_BOLUS_HEADER.split(","), *boluses]),
    }


def nightscout_profile(zone, rate=1.0, start="2020-01-01T00:00:00Z", **more_profiles):
    def settings(rate):
        return {"timezone": zone, "basal": [{"time": "00:00", "value": rate}], "carbratio": 10, "sens": "2.5"}

    store = {FREE_TEXT: settings(rate)} | {name: settings(value) for name, value in more_profiles.items()}
    return {"startDate": start, "defaultProfile": FREE_TEXT, "units": "mmol", "store": store}


def nightscout(slots):
    entries, treatments = [], []
    for number, slot in enumerate(reversed(slots)):
        common = {"_id": f"{number:024x}", "utcOffset": 0}
        reading = {"sgv": slot.glucose_mg_dl, "date": slot.time.timestamp() * 1000, "dateString": slot.utc}
        entries.append(common | reading | {"type": "sgv", "direction": "Flat", "device": SERIAL, "sysTime": slot.utc})
        common |= {"created_at": slot.utc, "enteredBy": f"loop://{NAME}"}
        treatments.append(common | {"eventType": "Temp Basal", "absolute": slot.basal_rate, "duration": 30})
        if slot.carbs_g:
            meal = {"eventType": "Meal Bolus", "carbs": slot.carbs_g, "insulin": slot.bolus_units, "notes": FREE_TEXT}
            treatments.append(common | meal)
    profile = [nightscout_profile(slots[0].time.tzinfo.key)]
    return {"a.json": json_bytes(entries), "b.json": json_bytes(treatments), "c.json": json_bytes(profile)}


def tidepool_records(slots):
    records = []
    for number, slot in enumerate(reversed(slots)):
        common = {
            "time": slot.utc,
            "timezoneOffset": slot.time.utcoffset() // timedelta(minutes=1),
            "deviceTime": slot.clock(),
            "deviceId": SERIAL,
            "id": f"{number:032x}",
            "uploadId": "f" * 32,
            "payload": json.dumps({"logIndices": [number], "note": FREE_TEXT}),
        }
        records.append(common | {"type": "cbg", "units": "mmol/L", "value": slot.glucose_mg_dl / 18.01559})
        records.append(common | {"type": "basal", "deliveryType": "automated", "rate": slot.basal_rate, "duration": 5})
        if slot.carbs_g:
            records.append(common | {"type": "bolus", "subType": "normal", "normal": slot.bolus_units})
            records.append(common | {"type": "wizard", "carbInput": slot.carbs_g})
    return records


def tidepool(slots):
    return {f"{NAME}.json": json_bytes(tidepool_records(slots))}


def tidepool_workbook(slots):
    sheets = {}
    for record in tidepool_records(slots):
        sheets.setdefault(record["type"], [list(record)]).append(list(record.values()))
    return {f"{NAME}.xlsx": xlsx_bytes(sheets)}


def diary_rows(slots):
    header = ["Date", "Time", "Glucose (mg/dL)", "Carbs (g)", "Bolus (units)", "Basal (units/h)", "Notes"]
    rows = [[f"Diary of {NAME}"], [], header]
    for slot in slots:
        meal = [slot.carbs_g, slot.bolus_units] if slot.carbs_g else [None, None]
        note = FREE_TEXT if slot.carbs_g else None
        rows.append([slot.time.date(), slot.time.time(), slot.glucose_mg_dl, *meal, slot.basal_rate, note])
    return rows


def diary(slots):
    return {f"{NAME}.csv": csv_bytes(diary_rows(slots))}


def diary_workbook(slots):
    return {f"{NAME}.xlsx": xlsx_bytes({NAME: diary_rows(slots)})}


def replaybg(slots):
    rows = [
        [
            slot.clock("%d-%b-%Y %H:%M:%S"),
            slot.glucose_mg_dl,
            slot.carbs_g / 5,
            slot.bolus_units / 5,
            slot.basal_units / 5,
        ]
        for slot in slots
    ]
    return {f"{NAME}.csv": csv_bytes([["t", "glucose", "cho", "bolus", "basal"], *rows])}


WITHOUT_BASAL = (clarity, libreview)
WITH_BASAL = (carelink, glooko, tandem, nightscout, tidepool, tidepool_workbook, diary, diary_workbook, replaybg)
WRITERS = (*WITH_BASAL, *WITHOUT_BASAL)
