# As .github/workflows/deploy.yml, on a runner that has sayso installed and can reach the server.
name: Deploy
on:
  push:
    branches: [main]
concurrency:
  group: production
jobs:
  deploy:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Ask for approval
        # `production` is a tag that ./deploy moves.
        run: exec ./gate.sh production refs/tags/production
        env:
          SAYSO_URL: ${{ vars.SAYSO_URL }}
          SAYSO_TOKEN: ${{ secrets.SAYSO_TOKEN }}
      - run: ./deploy
