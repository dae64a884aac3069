# The graph of every scenario file that has none of its own.
graph:
  entry: frontend
  services:
    frontend: {calls: [ad, cart, checkout, currency, productcatalog, recommendation, shipping]}
    checkout: {calls: [cart, currency, payment, productcatalog, shipping], optional: [email]}
    recommendation: {calls: [productcatalog]}
    cart: {calls: [redis-cart]}
    ad:
    currency:
    email:
    payment:
    productcatalog:
    redis-cart:
    shipping:
