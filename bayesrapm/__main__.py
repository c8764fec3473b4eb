from bayesrapm.cli import main

raise SystemExit(main())
