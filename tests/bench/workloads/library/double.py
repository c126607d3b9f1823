from ansible.module_utils.basic import AnsibleModule


def main():
    module = AnsibleModule({"number": {"type": "int"}})
    module.exit_json(double=2 * module.params["number"])


if __name__ == "__main__":
    main()
