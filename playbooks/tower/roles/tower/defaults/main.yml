tower_namespace: tower
tower_image: registry.example.org/tower:1.0
