"""Runs Ansible's real modules and plugins on rplay's behalf."""
