"""The web shop as one seed has it: other names, and other calls between its services."""

from collections.abc import Mapping

from handicate.incidents.graph import DNS, Graph
from handicate.incidents.noise import Noise

NAMES = {
    "frontend": ("frontend", "storefront", "web", "portal"),
    "checkout": ("checkout", "orders", "purchase", "till"),
    "recommendation": ("recommendation", "suggest", "ranking", "picks"),
    "cart": ("cart", "basket", "bag", "trolley"),
    "ad": ("ad", "banner", "promo", "offers"),
    "currency": ("currency", "exchange", "rates", "pricing"),
    "email": ("email", "mailer", "notify", "receipts"),
    "payment": ("payment", "billing", "charge", "wallet"),
    "productcatalog": ("productcatalog", "catalog", "inventory", "products"),
    "redis-cart": ("redis-cart", "redis", "sessions", "memcache"),
    "shipping": ("shipping", "delivery", "courier", "freight"),
}
"""The names that each role may have. No two roles share one."""
_FURTHER_CALLS = (
    ("ad", "productcatalog"),
    ("shipping", "currency"),
    ("payment", "currency"),
    ("recommendation", "redis-cart"),
    ("cart", "productcatalog"),
)
_CHANGE_SHARE = 0.3


def vary(shop: Graph, noise: Noise) -> tuple[Graph, Mapping[str, str]]:
    """A variant of the shop, and the name that each role has in it."""
    names = {role: noise.pick(f"name|{role}", options) for role, options in NAMES.items()} | {DNS: DNS}
    calls = _varied_calls(shop, noise)
    named_calls = {names[role]: [names[callee] for callee in callees] for role, callees in calls.items()}
    optional = {
        names[role]: [names[callee] for callee in callees if (role, callee) in shop.optional]
        for role, callees in calls.items()
    }
    return Graph(names[shop.entry], named_calls, optional), names


def _varied_calls(shop: Graph, noise: Noise) -> dict[str, list[str]]:
    """Some calls are dropped and some added. Each service keeps a caller, and one that made calls keeps one."""
    calls = {role: list(shop.calls[role]) for role in shop.services}
    for callee in shop.services:
        kept = list(shop.callers[callee])
        for caller in shop.callers[callee]:
            is_spare = len(kept) > 1 and len(calls[caller]) > 1
            if is_spare and noise.between(f"drop|{caller}|{callee}") < _CHANGE_SHARE:
                calls[caller].remove(callee)
                kept.remove(caller)
    for caller, callee in _FURTHER_CALLS:
        if noise.between(f"add|{caller}|{callee}") < _CHANGE_SHARE:
            calls[caller].append(callee)
    return calls
