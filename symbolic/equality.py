def compare(a,b,p):
    from lamperti.symbolic.algebra.ring import Ring
    return Ring(a-b).enter(a-b).vanishes()
