"""What the shop's agent does for each kind of request. A job returns whether the user got what they came for."""

from collections.abc import Callable

from skillmine.sample.dialogue import Dialogue


def _sign_in(talk: Dialogue) -> None:
    if talk.signed_in:
        return
    talk.signed_in = True
    found = talk.pick("customer_id", "name")
    talk.agent("ask.identity")
    if talk.chance(0.1):
        talk.user("answer.old_email")
        talk.call("find_customer_by_email", "customer not found", email=talk.facts["old_email"])
        talk.call("find_customer_by_phone", found, phone=talk.ask("phone"))
    else:
        way = "phone" if talk.chance(0.7 if talk.language == "zh" else 0.25) else "email"
        talk.user(f"answer.{way}")
        talk.call(f"find_customer_by_{way}", found, **talk.pick(way))


def _find_order(talk: Dialogue, status: str) -> None:
    _sign_in(talk)
    if not talk.has_said("order_id") and talk.chance(0.25):
        talk.agent("ask.order_id")
        if talk.chance(0.35):
            talk.user("answer.mistyped_order_id")
            wrong = talk.facts["mistyped_order_id"]
            talk.call("get_order", f"order {wrong} not found", order_id=wrong)
        else:
            talk.user("answer.no_order_id")
        talk.call("list_orders", {"orders": [talk.pick("order_id", "product")]}, **talk.pick("customer_id"))
    else:
        talk.ask("order_id")
    details = {
        **talk.pick("order_id", "total", "address"),
        "status": status,
        "items": [talk.pick("item_id", "product")],
    }
    if status != "pending":
        details |= talk.pick("tracking_number")
    talk.call("get_order", details, **talk.pick("order_id"))


def _reason(talk: Dialogue, job: str, *reasons: str) -> str:
    reason = talk.random.choice(reasons)
    talk.agent(f"{job}.why")
    talk.user(f"{job}.{reason}")
    return reason


def _end(talk: Dialogue, key: str) -> bool:
    talk.agent(key)
    return key.endswith(".done")


def cancel(talk: Dialogue) -> bool:
    has_shipped = talk.chance(0.1)
    _find_order(talk, "shipped" if has_shipped else "pending")
    arguments = talk.pick("order_id") | {"reason": _reason(talk, "cancel", "no_longer_needed", "ordered_by_mistake")}
    talk.confirm("cancel")
    if has_shipped:
        talk.call("cancel_order", "only a pending order can be cancelled", **arguments)
        return _end(talk, "cancel.failed")
    talk.call(
        "cancel_order", talk.pick("order_id") | {"status": "cancelled", "refund": talk.facts["total"]}, **arguments
    )
    return _end(talk, "cancel.done")


def give_back(talk: Dialogue) -> bool:
    on_its_way = talk.chance(0.08)
    _find_order(talk, "shipped" if on_its_way else "delivered")
    reason = _reason(talk, "return", "damaged", "not_as_described", "changed_mind")
    arguments = talk.pick("order_id", "item_id") | {"reason": reason}
    talk.confirm("return")
    if on_its_way:
        talk.call("create_return", "only a delivered order can be returned", **arguments)
        return _end(talk, "return.failed")
    return_id = talk.facts["reference"]
    talk.call("create_return", {"return_id": return_id, "refund": talk.facts["total"]}, **arguments)
    if talk.chance(0.1):
        talk.call("send_return_label", "label service timed out", return_id=return_id)
    talk.call("send_return_label", {"sent": True}, return_id=return_id)
    return _end(talk, "return.done")


def track(talk: Dialogue) -> bool:
    _find_order(talk, "shipped")
    parcel = talk.pick("tracking_number")
    if talk.chance(0.15):
        talk.call("track_parcel", "carrier did not respond", **parcel)
        if talk.chance(0.3):
            talk.call("track_parcel", "carrier did not respond", **parcel)
            return _end(talk, "track.failed")
    talk.call("track_parcel", {"status": "in_transit", "city": talk.facts["city"], "eta": talk.facts["date"]}, **parcel)
    return _end(talk, "track.done")


def change_address(talk: Dialogue) -> bool:
    has_shipped = talk.chance(0.07)
    _find_order(talk, "shipped" if has_shipped else "pending")
    address = talk.ask("new_address")
    if talk.chance(0.14):
        talk.call("check_address", "postcode does not match the street", address=address)
        talk.agent("address.unclear")
        address = talk.facts["new_address"] = talk.words("values.address")
        talk.user("address.corrected")
    talk.call("check_address", {"deliverable": True}, address=address)
    talk.confirm("address")
    arguments = talk.pick("order_id") | {"address": address}
    if has_shipped:
        talk.call("update_delivery_address", "only a pending order can be changed", **arguments)
        return _end(talk, "address.failed")
    talk.call("update_delivery_address", arguments | {"status": "pending"}, **arguments)
    return _end(talk, "address.done")


def invoice(talk: Dialogue) -> bool:
    is_unpaid = talk.chance(0.06)
    _find_order(talk, "pending" if is_unpaid else "delivered")
    kind = _reason(talk, "invoice", "company", "company", "personal")
    arguments = talk.pick("order_id") | {"kind": kind, "title": talk.facts["company" if kind == "company" else "name"]}
    talk.confirm("invoice")
    if is_unpaid:
        talk.call("issue_invoice", talk.words("invoice.not_delivered"), **arguments)
        return _end(talk, "invoice.failed")
    if kind == "company":
        if not talk.has_said("tax_number"):
            talk.call("issue_invoice", talk.words("invoice.no_tax_number"), **arguments)
        arguments["tax_number"] = talk.ask("tax_number")
    invoice_id = talk.facts["reference"]
    talk.call("issue_invoice", {"invoice_id": invoice_id, "amount": talk.facts["total"]}, **arguments)
    talk.call("send_invoice", {"sent": True}, invoice_id=invoice_id, email=talk.ask("email"))
    return _end(talk, "invoice.done")


def repair(talk: Dialogue) -> bool:
    _sign_in(talk)
    device = talk.ask("device")
    if talk.chance(0.07):
        talk.call("check_warranty", "warranty has expired", **talk.pick("customer_id", "device"))
        return _end(talk, "repair.failed")
    talk.call(
        "check_warranty", {"covered": True, "months_left": talk.facts["count"]}, **talk.pick("customer_id", "device")
    )
    store = talk.ask("store")
    talk.call("list_repair_slots", {"dates": [talk.facts["date"], talk.facts["later_date"]]}, store=store)
    talk.confirm("repair")
    if talk.chance(0.15):
        talk.call("book_repair", "slot is no longer available", device=device, store=store, date=talk.facts["date"])
        talk.facts["date"] = talk.facts["later_date"]
        talk.agent("repair.taken")
        talk.user("common.yes")
    talk.call(
        "book_repair", {"booking_id": talk.facts["reference"]}, device=device, store=store, date=talk.facts["date"]
    )
    return _end(talk, "repair.done")


def promo(talk: Dialogue) -> bool:
    _sign_in(talk)
    arguments = talk.pick("customer_id") | {"code": talk.ask("promo_code")}
    if talk.chance(0.2):
        talk.call("apply_promo_code", {"discount_percent": 10}, **arguments)
        return _end(talk, "promo.done")
    for _ in range(talk.random.choice((1, 1, 2))):
        talk.call("apply_promo_code", "promotion service rejected the code", **arguments)
    return _end(talk, "promo.failed")


def password(talk: Dialogue) -> bool:
    _sign_in(talk)
    talk.call("send_password_reset", {"sent": True, "valid_minutes": 30}, **talk.pick("customer_id"))
    return _end(talk, "password.done")


def points(talk: Dialogue) -> bool:
    _sign_in(talk)
    talk.call("get_points_balance", talk.pick("points"), **talk.pick("customer_id"))
    return _end(talk, "points.done")


def stock(talk: Dialogue) -> bool:
    talk.call("search_products", {"products": [talk.pick("item_id", "product")]}, query=talk.facts["product"])
    talk.call("get_stock", {"in_stock": talk.facts["count"]}, **talk.pick("item_id"))
    return _end(talk, "stock.done")


def hours(talk: Dialogue) -> bool:
    return _end(talk, "hours.done")


# The keys are the tables of the wording files.
JOBS: dict[str, Callable[[Dialogue], bool]] = {
    "cancel": cancel,
    "return": give_back,
    "track": track,
    "address": change_address,
    "invoice": invoice,
    "repair": repair,
    "promo": promo,
    "password": password,
    "points": points,
    "stock": stock,
    "hours": hours,
}
