pytest_plugins = ["fixtures.commands", "fixtures.corpora", "fixtures.pipelines", "fixtures.services"]
