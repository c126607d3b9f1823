- hosts: all
  vars:
    nginx_vhosts: [{server_name: shop.test, root: /srv/shop}, {server_name: blog.test, root: /srv/blog}]
    nginx_listen_ipv6: false
  roles: [geerlingguy.nginx]
