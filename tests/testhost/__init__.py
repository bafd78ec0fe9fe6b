"""A private machine for tests and benchmarks: its own namespaces, accounts, resolver and servers."""
from .layout import CHECKOUT, PREFIX, SHARED, VISIBLE, sanitized
from .network import (BLACKHOLE4, BLACKHOLE6, HOST4, HOST6, OTHER4, OTHER6, PRIVATE4, PRIVATE6, RESOLVER,
                      SERVER4, SERVER6, in_servers)
from .processes import memory_holds, processes, wait_until

__all__ = ["BLACKHOLE4", "BLACKHOLE6", "CHECKOUT", "HOST4", "HOST6", "OTHER4", "OTHER6", "PREFIX", "PRIVATE4",
           "PRIVATE6", "RESOLVER", "SERVER4", "SERVER6", "SHARED", "VISIBLE", "in_servers", "memory_holds", "processes",
           "sanitized", "wait_until"]
